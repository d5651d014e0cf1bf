// Prints what Node's own built-ins answer to the questions of a file in this folder, as one JSON array.

import { pathToFileURL } from "node:url";

const { default: ask } = await import(pathToFileURL(process.argv[2]));
const answers = [];
ask(null, { params: JSON.parse(process.argv[3]), emit: (answer) => answers.push(answer) });
console.log(JSON.stringify(answers));
