// Package library holds the JavaScript that gives scripts local time, Intl and URL.
// Every engine runs it in place of its own, so that all give one answer.
// Its source is in browser/src/script/library.
package library

import (
	"embed"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"sync"
)

//go:embed *.js needs.json
var files embed.FS

// needs has, for each library, a pattern that the code of a bundle matches if
// it may use that library. Tabs read the same file.
var needs = sync.OnceValue(func() (patterns map[string]*regexp.Regexp) {
	if err := json.Unmarshal([]byte(read("needs.json")), &patterns); err != nil {
		panic(err)
	}
	return patterns
})

// For returns the libraries that code needs. Each is the body of a function
// whose parameter, host, is described in host.ts.
func For(code []byte) (libraries []string) {
	for _, name := range slices.Sorted(maps.Keys(needs())) {
		if needs()[name].Match(code) {
			libraries = append(libraries, read(name+".js"))
		}
	}
	return libraries
}

func read(name string) string {
	text, err := files.ReadFile(name)
	if err != nil {
		panic(err) // it is embedded
	}
	return string(text)
}
