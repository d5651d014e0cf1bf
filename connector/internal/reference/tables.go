package reference

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A generated table lies between two comments. The first names the forms whose keys it lists, or
// "common" for the keys that they share. It may end in "only" and the names of some keys.
var generated = regexp.MustCompile(`(?s)(<!-- generated keys: ([^>]*?)(?:; only ([^>]*))? -->\n).*?(<!-- end of generated keys -->)`)

// Page returns a page of the manual with its key tables generated anew. It adds to shown each
// "FORM: KEY" that those describe.
func Page(page string, forms []topology.Form, shown map[string]bool) string {
	return generated.ReplaceAllStringFunc(page, func(block string) string {
		parts := generated.FindStringSubmatch(block)
		names, only, common := strings.Split(parts[2], ", "), strings.Fields(parts[3]), parts[2] == "common"
		var rows []row
		var chosen []topology.Form
		for _, f := range forms {
			if !common && !slices.Contains(names, f.Name()) {
				continue
			}
			chosen = append(chosen, f)
			for _, k := range f.Keys {
				if k.Common == common && (len(only) == 0 || slices.Contains(only, k.Name)) {
					rows, shown[f.Name()+": "+k.Name] = add(rows, k, f.Name()), true
				}
			}
		}
		if common {
			for i := range rows {
				rows[i].forms = byType(rows[i].forms, forms)
			}
		}
		return parts[1] + table(rows, len(chosen), !common) + parts[4]
	})
}

// byType shortens a list of forms, by naming a type once where all its forms are in it.
func byType(names []string, forms []topology.Form) (short []string) {
	for _, f := range forms {
		partly := slices.ContainsFunc(forms, func(other topology.Form) bool { return other.Type == f.Type && !slices.Contains(names, other.Name()) })
		if partly && slices.Contains(names, f.Name()) {
			short = append(short, f.Name())
		} else if !partly && !slices.Contains(short, f.Type) {
			short = append(short, f.Type)
		}
	}
	return short
}

// A row is a key, and the forms that have it with the same meaning.
type row struct {
	topology.Key
	forms []string
}

func add(rows []row, k topology.Key, form string) []row {
	if i := slices.IndexFunc(rows, func(r row) bool { return r.Name == k.Name && r.Doc == k.Doc }); i >= 0 {
		rows[i].forms = append(rows[i].forms, form)
		return rows
	}
	at := len(rows)
	if i := slices.IndexFunc(rows, func(r row) bool { return r.Name == k.Name }); i >= 0 {
		at = i + 1
	}
	return slices.Insert(rows, at, row{k, []string{form}})
}

// table leaves out the columns that would say the same in every row.
func table(rows []row, forms int, defaults bool) string {
	on := slices.ContainsFunc(rows, func(r row) bool { return len(r.forms) < forms })
	defaults = defaults && slices.ContainsFunc(rows, func(r row) bool { return r.fallback() != "" })
	var b strings.Builder
	line := func(key, where, fallback, meaning string) {
		for i, cell := range []string{key, where, fallback, meaning} {
			if (i != 1 || on) && (i != 2 || defaults) {
				fmt.Fprint(&b, strings.TrimRight("| "+strings.ReplaceAll(cell, "|", `\|`), " "), " ")
			}
		}
		b.WriteString("|\n")
	}
	line("Key", "On", "Default", "Meaning")
	b.WriteString(strings.Repeat("|---", strings.Count(b.String(), "|")-1) + "|\n")
	for _, r := range rows {
		where := strings.Join(r.forms, ", ")
		if len(r.forms) == forms {
			where = "all"
		}
		line("`"+r.Name+"`", where, r.fallback(), r.Doc)
	}
	return b.String()
}

func (r row) fallback() string {
	switch {
	case r.Required:
		return "Required"
	case r.Default != "":
		return "`" + r.Default + "`"
	}
	return r.Implied
}
