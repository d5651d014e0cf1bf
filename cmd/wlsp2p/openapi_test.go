//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/wlsp2p/wlsp2p/node/api"
)

type contractKey struct{}

// A contract holds a script's requests and their answers to docs/openapi.json.
type contract struct {
	schemas    *jsonschema.Compiler
	operations *http.ServeMux  // only to match requests
	untried    map[string]bool // by pattern
}

func contractOf(ts *testscript.TestScript) *contract {
	c := ts.Value(contractKey{}).(*contract)
	if c.schemas != nil {
		return c
	}
	*c = contract{jsonschema.NewCompiler(), http.NewServeMux(), map[string]bool{}}
	data, err := os.ReadFile("../../docs/openapi.json")
	ts.Check(err)
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	ts.Check(err)
	document := parsed.(map[string]any)
	for path, methods := range document["paths"].(map[string]any) {
		for method := range methods.(map[string]any) {
			pattern := strings.ToUpper(method) + " " + path
			c.operations.HandleFunc(pattern, http.NotFound)
			c.untried[pattern] = true
		}
	}
	for _, schema := range document["components"].(map[string]any)["schemas"].(map[string]any) {
		schema.(map[string]any)["additionalProperties"] = false // later releases may add fields, but not this one
	}
	c.schemas.AssertFormat()
	ts.Check(c.schemas.AddResource("openapi.json", document))
	return c
}

var pointerEscapes = strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D")

// validate checks JSON against the schema for a type of content, under a place in the file.
func (c *contract) validate(ts *testscript.TestScript, place, contentType string, data []byte) {
	schema, err := c.schemas.Compile("openapi.json#" + place + "/content/" + pointerEscapes.Replace(contentType) + "/schema")
	ts.Check(err)
	if strings.Contains(contentType, "json") {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		ts.Check(err)
		ts.Check(schema.Validate(value))
	}
}

// api DAEMON STATUS METHOD PATH [FILE] makes a request with FILE as its body, and prints the
// answer, or the first two lines of a stream. Both must be as the OpenAPI file says.
func callAPI(ts *testscript.TestScript, args []string) {
	c, method, body := contractOf(ts), args[2], ""
	endpoint, err := api.ReadEndpoint(ts.MkAbs(args[0]))
	ts.Check(err)
	if len(args) > 4 {
		body = ts.ReadFile(args[4])
	}
	request, err := http.NewRequest(method, endpoint.URL+args[3], strings.NewReader(body))
	ts.Check(err)
	_, pattern := c.operations.Handler(request)
	if pattern == "" {
		ts.Fatalf("the OpenAPI file has no such route")
	}
	operation := "/paths/" + pointerEscapes.Replace(strings.Fields(pattern)[1]) + "/" + strings.ToLower(method)
	if strings.HasSuffix(pattern, "/restores") { // whose body is a form
		form := "--a boundary\r\nContent-Disposition: form-data; name=backup\r\n\r\n" + body + "\r\n--a boundary--\r\n"
		request.Body, request.ContentLength = io.NopCloser(strings.NewReader(form)), int64(len(form))
		request.Header.Set("Content-Type", `multipart/form-data; boundary="a boundary"`)
	} else if body != "" {
		c.validate(ts, operation+"/requestBody", "application/json", []byte(body))
	}

	request.Header.Set("Authorization", "Bearer "+endpoint.Token)
	response, err := (&http.Client{Timeout: patience}).Do(request)
	ts.Check(err)
	defer response.Body.Close()
	contentType, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	var answers [][]byte
	if contentType == "application/x-ndjson" {
		for lines := bufio.NewScanner(response.Body); len(answers) < 2 && lines.Scan(); {
			answers = append(answers, bytes.Clone(lines.Bytes()))
		}
	} else {
		answer, err := io.ReadAll(response.Body)
		ts.Check(err)
		answers = append(answers, answer)
	}
	if strconv.Itoa(response.StatusCode) != args[1] || len(answers) == 0 && !strings.HasSuffix(pattern, "/rejects") {
		ts.Fatalf("got %s %s", response.Status, answers)
	}
	place := "/components/responses/Error"
	if response.StatusCode == http.StatusOK {
		place = operation + "/responses/200"
		delete(c.untried, pattern)
	}
	for _, answer := range answers {
		fmt.Fprintf(ts.Stdout(), "%s\n", answer)
		c.validate(ts, place, contentType, answer)
	}
}

// untried prints the routes in the OpenAPI file that api has not yet seen succeed.
func untried(ts *testscript.TestScript, _ []string) {
	out := ts.Stdout() // which clears the last command's
	for pattern := range contractOf(ts).untried {
		fmt.Fprintln(out, pattern)
	}
}
