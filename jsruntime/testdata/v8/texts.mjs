import { locales, quiz } from "./quiz.mjs";

const pieces = [
  ..."aAbcChHiIoOsSuvVwyzZ0129 -_.,'/&()+$€–’“äÄáàâåÅæçčďéÉèêëíîıİłñöÖøőœřşšßúüýžșțđơếαάΑβωаеЕёжийіїя",
  "ch",
  "aa",
  "ss",
  "10",
];

export default quiz(
  ({ pick, text, options }) => {
    const start = text(pieces, 2);
    return [
      start + text(pieces, 2),
      pick([start, start.toUpperCase(), ""]) + text(pieces, 2),
      pick(locales),
      options({ numeric: [true], sensitivity: ["base", "accent"] }, 3),
    ];
  },
  (a, b, locale, options) => [
    a.localeCompare(b, locale, options),
    a.toLocaleUpperCase(locale),
    b.toLocaleLowerCase(locale),
  ],
);
