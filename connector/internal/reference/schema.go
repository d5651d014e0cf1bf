// Package reference generates the JSON Schema of a topology file, and the manual's key tables, from
// a registry of connectors. Its test fails when either is stale, and `go generate` rewrites them.
package reference

//go:generate go test -vet=off . -update

import (
	"bytes"
	_ "embed" // for the directive
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// engine is the schema of all that is not a connector.
//
//go:embed engine.schema.json
var engine []byte

type object = map[string]any

func ref(name string) object { return object{"$ref": "#/$defs/" + name} }

// Schema returns the JSON Schema of a topology file that may name these connectors.
func Schema(forms []topology.Form) ([]byte, error) {
	var schema object
	if err := json.Unmarshal(engine, &schema); err != nil {
		return nil, err
	}
	defs := schema["$defs"].(object)
	choices := map[string][]object{topology.RoleSource: {ref("sensor")}}
	var networked []string
	for _, f := range forms {
		name := strings.ReplaceAll(f.Name(), " ", "_")
		def, err := formSchema(&f)
		if err != nil {
			return nil, fmt.Errorf("the %s: %w", f.Name(), err)
		}
		defs[name], choices[f.Role] = def, append(choices[f.Role], ref(name))
		if f.Medium != topology.Stream && !slices.Contains(networked, f.Type) { // files may be on a server
			networked = append(networked, f.Type)
		}
	}
	for role, refs := range choices {
		defs[role] = object{"anyOf": refs}
	}
	defs["networked"] = object{"required": []string{"type"}, "properties": object{"type": object{"enum": networked}}}
	rate, err := keySchema(topology.KeyRate)
	if err != nil {
		return nil, err
	}
	defs[topology.KeyRate.Name] = rate

	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err = encoder.Encode(schema)
	return out.Bytes(), err
}

func formSchema(f *topology.Form) (_ object, err error) {
	properties, required := object{}, []string{"type"}
	for _, name := range topology.EngineKeys(f.Role) {
		properties[name] = ref(name)
	}
	properties["type"] = object{"const": f.Type}
	for _, k := range f.Keys {
		if properties[k.Name], err = keySchema(k); err != nil {
			return nil, fmt.Errorf("the key %s: %w", k.Name, err)
		}
		if k.Required {
			required = append(required, k.Name)
		}
	}
	var rules []any
	if f.Medium == topology.Stream {
		delete(properties, "retry")
	}
	if f.Schema != "" {
		rules = append(rules, json.RawMessage(f.Schema))
	}
	def := object{"description": f.Doc, "type": "object", "required": required, "additionalProperties": false, "properties": properties}
	if rules != nil {
		def["allOf"] = rules
	}
	return def, nil
}

// typeDefs names the definition in the engine's schema that each type of key refers to.
var typeDefs = map[topology.KeyType]string{
	topology.Text: "text", topology.Secret: "text", topology.Duration: "duration", topology.Texts: "topics",
	topology.Names: "names", topology.Headers: "headers", topology.TLSFiles: "tls",
}

var link = regexp.MustCompile(`\[([^\]]+)\]\([^)]*\)`)

func keySchema(k topology.Key) (object, error) {
	s := object{"description": link.ReplaceAllString(k.Doc, "$1") + "."}
	switch least, most := k.Range(); {
	case k.Choices != nil:
		s["enum"] = k.Choices
	case k.Schemes != nil:
		starts := "(" + strings.Join(k.Schemes, "|") + `)://|\$\{`
		if k.FileScheme != "" {
			starts += "|" + k.FileScheme
		}
		s["type"], s["pattern"] = "string", "^("+starts+")"
	case k.Type == topology.Boolean:
		s["type"] = "boolean"
	case k.Type == topology.Integer:
		maps.Copy(s, object{"type": "integer", "minimum": least, "maximum": most})
	case k.Type == topology.Integers:
		one := object{"type": "integer", "minimum": least, "maximum": most}
		s["anyOf"] = []object{one, {"type": "array", "items": one}}
	case k.Type != topology.Custom:
		maps.Copy(s, ref(typeDefs[k.Type]))
	}
	if k.Default != "" {
		var value any
		if err := yaml.Unmarshal([]byte(k.Default), &value); err != nil {
			return nil, err
		}
		s["default"] = value
	}
	if k.Schema == "" {
		return s, nil
	}
	err := json.Unmarshal([]byte(k.Schema), &s)
	return s, err
}
