package topology

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Key is one setting of a connector. The parser, the JSON Schema and the manual all follow it.
type Key struct {
	Name     string
	Type     KeyType
	Doc      string // Markdown, for the manual and the schema
	Default  string // as YAML; it is stored if the file leaves the key out
	Required bool
	Choices  []string // of a Text, if it cannot be any
	Min, Max int      // of an Integer; with no Max it is any from 0 to 2³¹-1

	// The rest is for the built-in connectors.

	// Field points to where the value is stored. Without it, that is Options or Secrets.
	Field      func(*Connector) any
	Want       string   // what messages ask for, in place of an integer's range
	Schemes    []string // of a URL
	FileScheme string   // such as "sqlite:", if the URL may name a file instead
	Schema     string   // JSON Schema that narrows its type
	Common     bool     // the manual describes it once, for all connectors
	Implied    string   // for the manual: what holds if the key is left out and nothing is stored

	// A {field} in a key that is neither of these is a mistake, and so is a ${NAME} that nothing fills in.
	Template bool // the connector fills in its {field}s; see package template
	Verbatim bool // it is in a language that has braces of its own, such as a regular expression or SQL

	// Parse stores the value, in place of Type and Field.
	Parse func(Value, *Connector)
	// Unused says why the key means nothing beside the other settings, and what to do, or returns "".
	// It is asked only if the file gives the key, whose name the message begins with.
	Unused func(*Connector) string
}

// A KeyType is the sort of value that a Key takes.
type KeyType int

// The types of key. Those after Duration need a Field.
const (
	Text   KeyType = iota
	Secret         // text that is sealed when it is deployed, and never shown
	Boolean
	Integer
	Duration
	Texts    // one text, or a list
	Names    // the same, but at least one and each once
	Integers // one integer, or a list
	Headers  // a mapping of names to secrets
	TLSFiles // {ca, cert, key}
	Custom   // stored by its Parse, and described by its Schema alone
)

// settersOf returns what stores each of keys in c.
func settersOf(keys []Key, c *Connector, file string) setters {
	set := setters{}
	for _, k := range keys {
		set[k.Name] = func(v value) { k.setChecked(v, c, file) }
	}
	return set
}

func (k Key) set(v value, c *Connector, file string) {
	switch {
	case k.Parse != nil:
		k.Parse(Value{v, file}, c)
	case k.Field != nil:
		reflect.ValueOf(k.Field(c)).Elem().Set(reflect.ValueOf(k.parse(v, file)))
	case k.Type == Secret:
		c.Secrets = with(c.Secrets, k.Name, v.secret())
	default:
		c.Options = with(c.Options, k.Name, fmt.Sprint(k.parse(v, file)))
	}
	if path, ok := strings.CutPrefix(c.URL, k.FileScheme); ok && k.FileScheme != "" {
		c.Written = strings.TrimPrefix(path, "//")
		if c.Path = filepath.Clean(filepath.FromSlash(c.Written)); !filepath.IsAbs(c.Path) {
			c.Path = filepath.Join(filepath.Dir(file), c.Path)
		}
	}
}

func with(m map[string]string, key, text string) map[string]string {
	if m == nil {
		m = map[string]string{}
	}
	m[key] = text
	return m
}

func (k Key) parse(v value, file string) any {
	switch k.Type {
	case Secret:
		return v.secret()
	case Boolean:
		return v.boolean()
	case Integer:
		return k.integer(v)
	case Duration:
		return v.duration()
	case Texts:
		return v.texts()
	case Names:
		return v.names()
	case Integers:
		var all []int
		for i, n := range items(v.Node) {
			all = append(all, k.integer(v.child(n, v.key, strconv.Itoa(i), n.Line)))
		}
		return all
	case Headers:
		headers := map[string]string{}
		for name, text := range v.entries() {
			headers[name.Value] = text.secret()
		}
		return headers
	case TLSFiles:
		var t TLS
		v.mapping(tlsKeys(&t, file))
		return t
	}
	if k.Choices != nil {
		return v.oneOf(k.Choices...)
	}
	return v.text()
}

// Range returns the least and the most that an integer key takes.
func (k Key) Range() (least, most int) { return k.Min, cmp.Or(k.Max, math.MaxInt32) }

func (k Key) integer(v value) int {
	least, most := k.Range()
	return int(v.number(cmp.Or(k.Want, fmt.Sprintf("a whole number from %d to %d", least, most)), func(n float64) bool {
		return n == math.Trunc(n) && float64(least) <= n && n <= float64(most)
	}))
}

// Validate says what is wrong with the declaration of k, if anything is.
func (k Key) Validate() error {
	if k.Field == nil && k.Parse == nil && k.Type > Duration {
		return fmt.Errorf("the key %q has a type that needs a Field", k.Name)
	}
	r := &report{}
	k.setDefault(r, &Connector{})
	return r.err()
}

func (k Key) setDefault(r *report, c *Connector) {
	if k.Default == "" {
		return
	}
	own := &report{} // reading a tree replaces a report's lines
	if root := readTree(own, []byte(k.Default), false); !own.failed() {
		k.set(value{Node: root, report: own, key: "the default of " + quote(k.Name), lines: map[string]int{}}, c, "")
	}
	r.mistakes = append(r.mistakes, own.mistakes...)
}

func (k Key) isSet(c *Connector) bool {
	if k.Field != nil {
		return !reflect.ValueOf(k.Field(c)).Elem().IsZero()
	}
	return c.Option(k.Name) != ""
}

var schemeSyntax = regexp.MustCompile(`^([a-z][a-z0-9]*)://[^/?#\s]`)

// checkURL never repeats the URL, which may hold a password.
func (k Key) checkURL(url, owner string, complain Complain) {
	scheme := schemeSyntax.FindStringSubmatch(url)
	deferred := strings.HasPrefix(url, "${") || k.FileScheme != "" && strings.HasPrefix(url, k.FileScheme)
	if url != "" && !deferred && (scheme == nil || !slices.Contains(k.Schemes, scheme[1])) {
		complain(k.Name, "the %s needs a URL such as %s://host; its scheme may be %s", owner, k.Schemes[0], strings.Join(k.Schemes, ", "))
	}
}
