package build

import "regexp"

// Telling for certain whether two runs agree is impossible, and a wrong "pure"
// loses records where a wrong "impure" costs one commit. So every mention of a
// suspect name counts, save for a few uses that are plainly harmless.
var (
	suspect  = regexp.MustCompile(`\b(Date|DateTimeFormat|performance|meta|crypto|random|getRandomValues|randomUUID)\b|\bMath\[`)
	harmless = regexp.MustCompile(`\bnew Date\(([^).]|\.\d)|\bDate\.(parse|UTC)\b|\binstanceof Date\b|\bmeta\??\.(input|path|topic|host)\b`)
)

// isImpure reports whether code, without comments or spare spaces, may read the
// clock, randomness or the peer's name.
func isImpure(code []byte) bool {
	// The first character of an argument is put back, as it may begin a suspect.
	return suspect.Match(harmless.ReplaceAll(code, []byte(" $1")))
}
