package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"time"
)

// Store is what a daemon does with the state that a topology has committed.
type Store interface {
	// State calls emit for each key of an operator, or for one. That is JSON, or plain text.
	State(ctx context.Context, name, operator, key string, emit func(KeyState) error) error
	// Backup writes all that a topology holds at one moment.
	Backup(ctx context.Context, name string, w io.Writer) error
	// Restore starts the topology in a backup, and returns as Deploy does. with, which may be
	// nil, takes the place of the description in the backup, and must have the same graph.
	Restore(ctx context.Context, backup io.Reader, with *Deployment) (Status, error)
}

// A KeyState is what an operator has committed for one key.
type KeyState struct {
	Key   json.RawMessage `json:"key"`   // null for a source
	State json.RawMessage `json:"state"` // of a query: its `bytes`, and the `rows` that it would give if the input ended
	Timer time.Time       `json:"timer,omitzero"`
	Part  string          `json:"part,omitempty"` // the step of a query that has it
}

const (
	binaryType = "application/octet-stream"
	formType   = "multipart/form-data"
)

func storeRoutes(s Store) []route {
	const topology = prefix + "/topologies/{name}"
	restore := answer(func(r *http.Request) (Status, error) { return serveRestore(s, r) })
	restore.upload = true
	return []route{
		{"state", "GET " + topology + "/operators/{op}/state?key=", Read, "Read the state that an operator has committed",
			lines(func(r *http.Request, emit func(KeyState) error) error {
				return s.State(r.Context(), r.PathValue("name"), r.PathValue("op"), r.URL.Query().Get("key"), emit)
			})},
		{"backup", "GET " + topology + "/backup", Admin, "Read all that a topology holds at one moment, as a file",
			download(func(r *http.Request, w io.Writer) error { return s.Backup(r.Context(), r.PathValue("name"), w) })},
		{"restore", "POST " + prefix + "/restores", Admin, "Start the topology in a backup, from where that was made", restore},
	}
}

func serveRestore(s Store, r *http.Request) (Status, error) {
	var with *Deployment
	form, err := r.MultipartReader()
	for err == nil {
		var part *multipart.Part
		switch part, err = form.NextPart(); {
		case err != nil:
		case part.FormName() == "backup":
			return s.Restore(r.Context(), part, with)
		case part.FormName() == "deployment" && with == nil:
			err = json.NewDecoder(io.LimitReader(part, maxBody)).Decode(&with)
		default:
			err = errors.New("it has another part")
		}
	}
	return Status{}, Errorf(http.StatusBadRequest, "send %s, with the file as the part `backup`, after any `deployment`: %v", formType, err)
}

// download gives bytes as they come. A later failure breaks the connection, so that no client takes a part for the whole.
func download(f func(*http.Request, io.Writer) error) handler {
	return handler{contentType: binaryType, serve: func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Content-Type", binaryType)
		body := &watchedWriter{Writer: w}
		err := f(r, body)
		if err != nil && body.begun {
			panic(http.ErrAbortHandler)
		}
		return err
	}}
}

type watchedWriter struct {
	io.Writer
	begun bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.begun = true
	return w.Writer.Write(p)
}

// State implements Store.
func (c *Client) State(ctx context.Context, name, operator, key string, emit func(KeyState) error) error {
	return follow(ctx, c, operatorPath(name, operator)+"/state?key="+url.QueryEscape(key), emit)
}

// Backup implements Store.
func (c *Client) Backup(ctx context.Context, name string, w io.Writer) error {
	response, err := c.do(ctx, http.MethodGet, topologyPath(name)+"/backup", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(w, response.Body); errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the backup was cut off, since the daemon or the topology's supervisor went away; try again")
	}
	return err
}

// An upload is the body of a request that is not JSON.
type upload struct {
	io.Reader
	contentType string
}

// Restore implements Store.
func (c *Client) Restore(ctx context.Context, backup io.Reader, with *Deployment) (Status, error) {
	var head, tail bytes.Buffer
	out := &watchedWriter{Writer: &head}
	form := multipart.NewWriter(out)
	if with != nil {
		part, _ := form.CreateFormField("deployment") // in memory
		encoder := json.NewEncoder(part)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(with); err != nil {
			return Status{}, err
		}
	}
	_, _ = form.CreateFormFile("backup", "backup")
	out.Writer = &tail
	_ = form.Close()
	return call[Status](ctx, c, http.MethodPost, "/restores", upload{io.MultiReader(&head, backup, &tail), form.FormDataContentType()})
}
