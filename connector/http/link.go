package http

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// The parts of a Link header (RFC 8288), in which a URL or a quoted text may hold commas.
var (
	linkSyntax      = regexp.MustCompile(`<([^>]*)>((?:[^,"]|"(?:[^"\\]|\\.)*")*)`)
	parameterSyntax = regexp.MustCompile(`;\s*([^\s;=]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^\s;]*)`)
)

// nextLink returns the address of an answer's next page as it is written, or "".
func nextLink(header http.Header) string {
	for _, link := range linkSyntax.FindAllStringSubmatch(strings.Join(header.Values("Link"), ","), -1) {
		for _, p := range parameterSyntax.FindAllStringSubmatch(strings.ToLower(link[2]), -1) {
			if p[1] == "rel" && slices.Contains(strings.Fields(strings.Trim(p[2], `"`)), "next") {
				return link[1]
			}
		}
	}
	return ""
}
