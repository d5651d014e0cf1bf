package wire

// Protocol is the version of what peers say to each other. A mesh speaks one, so it
// rises with any change that a peer of the last could misread.
// browser/src/net/link.ts has it too.
const Protocol = 4
