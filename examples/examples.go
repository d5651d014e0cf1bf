// Package examples holds the examples that `wlsp2p init` offers and `wlsp2p testnet` deploys,
// so that those work without a checkout.
package examples

import (
	"embed"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// Files has a folder for each example. The patterns leave out what running one writes or installs beside it.
//
//go:embed */README.md */*.yaml */*.yml */*.js */package.json late-flights/flights.csv
var Files embed.FS

// An Example is a folder with a README.
type Example struct {
	Name  string `json:"name"`
	About string `json:"about"` // the first sentence below its README's title
}

var firstSentence = regexp.MustCompile(`(?s)\n\n(.*?)(?:\.\s|:\n)`)

// List returns the examples, by name.
func List() (all []Example) {
	readmes, _ := fs.Glob(Files, "*/README.md") // whose pattern is sound
	for _, name := range readmes {
		text, _ := Files.ReadFile(name) // what is embedded can be read
		e := Example{Name: path.Dir(name)}
		if match := firstSentence.FindSubmatch(text); match != nil {
			e.About = strings.Join(strings.Fields(string(match[1])), " ")
		}
		all = append(all, e)
	}
	return all
}

var (
	neighbour  = regexp.MustCompile(`\.\./([\w-]+/[\w.-]+)`)
	linkAround = regexp.MustCompile(`\[([^\]]+)\]\(\.\./[^)]*\)`)
)

// Detach returns the files of an example by name, changed to work in a folder of their own
// that also has topology.schema.json.
func Detach(name string) map[string][]byte {
	entries, _ := Files.ReadDir(name) // which has none if it is not in List
	files := map[string][]byte{}
	bringAlong := func(relative string) string {
		data, err := Files.ReadFile(strings.TrimPrefix(relative, "../"))
		if err != nil {
			return relative
		}
		files[path.Base(relative)] = data
		return path.Base(relative)
	}
	inPlace := strings.NewReplacer("../../docs/topology.schema.json", "topology.schema.json", "examples/"+name+"/", "")
	for _, entry := range entries {
		data, _ := Files.ReadFile(path.Join(name, entry.Name())) // what is embedded can be read
		switch path.Ext(entry.Name()) {
		case ".yaml":
			data = []byte(neighbour.ReplaceAllStringFunc(inPlace.Replace(string(data)), bringAlong))
		case ".md":
			data = []byte(inPlace.Replace(linkAround.ReplaceAllString(string(data), "$1")))
		}
		files[entry.Name()] = data
	}
	return files
}
