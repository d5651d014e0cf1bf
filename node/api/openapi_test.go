package api

// docs/openapi.json is written from the table of routes, the types that they take
// and give, and those types' comments. cmd/wlsp2p/testdata/api.txtar holds a real
// daemon's answers to it.

import (
	"bytes"
	"cmp"
	"encoding/json"
	flags "flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

var update = flags.Bool("update", false, "rewrite docs/openapi.json")

func TestOpenAPIIsUpToDate(t *testing.T) {
	const path = "../../docs/openapi.json"
	d := describer{t, comments(t), object{}}
	want, err := json.MarshalIndent(d.document(routes(nil)), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	if want = append(want, '\n'); *update {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); !bytes.Equal(got, want) {
		t.Errorf("docs/openapi.json is out of date (%v); run `go test ./node/api -run OpenAPI -update`", err)
	}
}

type object = map[string]any

var (
	parameters = map[string]string{
		"name":     "A topology.",
		"op":       "An operator. For its records, OP.PORT is a side output.",
		"version":  "The number of a version.",
		"key":      "Only this key, as JSON or as plain text.",
		"peer":     "A peer's name or id.",
		"force":    "Go ahead although it would otherwise be refused.",
		"follow":   "Go on with new lines as they come.",
		"late":     "The records that came too late for their windows, instead.",
		"now":      "Do not wait for the records under way.",
		"operator": "Only those of this operator.",
	}
	enums        = map[string][]string{"Status.State": append(slices.Clone(states), Removed), "About.Access": {string(Read), string(Admin)}}
	pathVariable = regexp.MustCompile(`\{(\w+)\}`)
)

type describer struct {
	t        *testing.T
	comments map[string]string // by Type and Type.Field
	schemas  object
}

func (d describer) document(routes []route) object {
	paths := map[string]object{}
	for _, r := range routes {
		method, target, _ := strings.Cut(r.pattern, " ")
		path, query, _ := strings.Cut(target, "?")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(method)] = d.operation(r, path, query)
	}
	return object{
		"openapi": "3.1.0",
		"info": object{
			"title": "wlsp2p", "version": "1", "license": object{"name": "MIT", "identifier": "MIT"},
			"description": "A daemon's HTTP API, at the `url` in its api.json. Fields may be added, and are never changed. See api.md.",
		},
		"paths": paths,
		"components": object{
			"schemas": d.schemas,
			"responses": object{"Error": object{
				"description": "A failure. api.md lists the statuses.",
				"content":     object{jsonType: object{"schema": d.schema(reflect.TypeFor[Error](), false)}},
			}},
			"securitySchemes": object{
				string(Read):  object{"type": "http", "scheme": "bearer", "description": "`read_token` from api.json."},
				string(Admin): object{"type": "http", "scheme": "bearer", "description": "`token` from api.json. Over plain http, only from the daemon's machine."},
			},
		},
	}
}

func (d describer) operation(r route, path, query string) object {
	h, success := r.handler, "Done."
	result := object{"type": "string"}
	if h.result != nil {
		result = d.schema(h.result, false)
	}
	if h.contentType == linesType {
		success = "JSON lines, each of this schema. A later failure ends them, with its text in the trailer " + errorTrailer + "."
	}
	read, admin := object{string(Read): []string{}}, object{string(Admin): []string{}}
	op := object{
		"operationId": r.id, "summary": r.summary,
		"security": map[Access][]object{Anyone: {}, Read: {read, admin}, Admin: {admin}}[r.need],
		"responses": object{
			"200":     object{"description": success, "content": object{h.contentType: object{"schema": result}}},
			"default": object{"$ref": "#/components/responses/Error"},
		},
	}
	if h.body != nil {
		op["requestBody"] = object{"required": true, "content": object{jsonType: object{"schema": d.schema(h.body, true)}}}
	}
	if h.upload {
		parts := object{"deployment": d.schema(reflect.TypeFor[Deployment](), true), "backup": object{"type": "string", "contentMediaType": binaryType}}
		op["requestBody"] = object{"required": true, "content": object{formType: object{"schema": object{"type": "object", "required": []string{"backup"}, "properties": parts}}}}
	}
	var list []object
	add := func(name, in, kind string) {
		list = append(list, described(object{"name": name, "in": in, "required": in == "path", "schema": object{"type": kind}}, parameters[name]))
		op["parameters"] = list
	}
	for _, match := range pathVariable.FindAllStringSubmatch(path, -1) {
		add(match[1], "path", "string")
	}
	for _, name := range strings.Fields(strings.ReplaceAll(query, "&", " ")) {
		if text, ok := strings.CutSuffix(name, "="); ok {
			add(text, "query", "string")
		} else {
			add(name, "query", "boolean")
		}
	}
	return op
}

// schema describes what encoding/json makes of a type. In a request, any field may be left out.
func (d describer) schema(t reflect.Type, request bool) object {
	switch t {
	case reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case reflect.TypeFor[json.RawMessage](), reflect.TypeFor[any]():
		return object{}
	case reflect.TypeFor[[]byte]():
		return object{"type": "string", "contentEncoding": "base64"}
	case reflect.TypeFor[struct{}]():
		return object{"type": "object"}
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		return object{"type": "boolean"}
	case t.Kind() == reflect.String:
		return object{"type": "string"}
	case zero.CanInt(), zero.CanUint():
		return object{"type": "integer"}
	case zero.CanFloat():
		return object{"type": "number"}
	case t.Kind() == reflect.Pointer:
		return d.schema(t.Elem(), request)
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return object{"type": "array", "items": d.schema(t.Elem(), request)}
	case t.Kind() == reflect.Map:
		return object{"type": "object", "additionalProperties": d.schema(t.Elem(), request)}
	case t.Kind() != reflect.Struct || t.Name() == "":
		d.t.Fatalf("cannot describe %s; use a named struct", t)
	}
	name := strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	if d.schemas[name] == nil {
		d.schemas[name] = object{} // for a type that holds itself
		d.schemas[name] = d.structure(t, request)
	}
	return object{"$ref": "#/components/schemas/" + name}
}

func (d describer) structure(t reflect.Type, request bool) object {
	properties, required := object{}, []string{}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" || !field.IsExported() || field.Anonymous && name == "" {
			continue
		}
		name = cmp.Or(name, field.Name)
		owner := t
		if n := len(field.Index); n > 1 {
			owner = t.FieldByIndex(field.Index[:n-1]).Type
		}
		key, schema := owner.Name()+"."+field.Name, d.schema(field.Type, request)
		if values := enums[key]; values != nil {
			schema["enum"] = values
		}
		if !request && !strings.Contains(options, "omit") {
			required = append(required, name)
			if kind := field.Type.Kind(); kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map {
				schema = nullable(schema)
			}
		}
		properties[name] = described(schema, d.comments[key])
	}
	return described(object{"type": "object", "properties": properties, "required": required}, d.comments[t.Name()])
}

func nullable(schema object) object {
	if kind, plain := schema["type"].(string); plain {
		schema["type"] = []string{kind, "null"}
		return schema
	}
	return object{"anyOf": []object{schema, {"type": "null"}}}
}

func described(o object, text string) object {
	if text != "" {
		o["description"] = strings.Join(strings.Fields(text), " ")
	}
	return o
}

// comments returns those of this package's types and their fields.
func comments(t *testing.T) map[string]string {
	found := map[string]string{}
	names, _ := filepath.Glob("*.go") // the pattern is well formed
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			types, ok := decl.(*ast.GenDecl)
			if !ok || types.Tok != token.TYPE {
				continue
			}
			for _, spec := range types.Specs {
				spec := spec.(*ast.TypeSpec)
				found[spec.Name.Name] = cmp.Or(spec.Doc, types.Doc).Text()
				if structure, ok := spec.Type.(*ast.StructType); ok {
					for _, field := range structure.Fields.List {
						for _, ident := range field.Names {
							found[spec.Name.Name+"."+ident.Name] = field.Doc.Text() + field.Comment.Text()
						}
					}
				}
			}
		}
	}
	return found
}
