package browser

import "net/http"

// consolePolicy lets the console load only its own files, talk only to its own
// daemon, and turn no string into markup or code.
const consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Console serves the console's files, which hold no secret. None is among those of Handler.
func Console() http.Handler { return serve("dist/console", consolePolicy, Site{}) }
