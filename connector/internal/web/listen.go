package web

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
)

// KeyListen returns the key `listen` of a connector that serves HTTP.
func KeyListen(doc string, required bool) connector.Key {
	return connector.Key{
		Name: "listen", Doc: doc, Required: required, Schema: `{"pattern": ":[0-9]{1,5}$|\\$\\{"}`,
		Field: func(s *connector.Settings) any { return &s.Listen },
	}
}

var addressSyntax = regexp.MustCompile(`^[^/\s]*:([0-9]{1,5})$`)

// CheckListen checks that key, if it is given.
func CheckListen(s *connector.Settings, complain connector.Complain) {
	if s.Listen == "" || strings.Contains(s.Listen, "${") {
		return
	}
	if _, err := strconv.ParseUint(addressSyntax.ReplaceAllString(s.Listen, "$1"), 10, 16); err != nil || !addressSyntax.MatchString(s.Listen) {
		complain("listen", "%s is not an address to listen on; write it like 127.0.0.1:8080, or \":8080\" for every interface", connector.Quote(s.Listen))
	}
}
