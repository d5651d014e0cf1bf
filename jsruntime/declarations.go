package jsruntime

import _ "embed" // for the directive

// Declarations are the TypeScript types of what a script is given.
//
//go:embed operator.d.ts
var Declarations string
