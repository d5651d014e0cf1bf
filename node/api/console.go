package api

import (
	"context"
	"net/http"
	"time"
)

// Console is what only the console asks of a daemon.
type Console interface {
	// Sources returns the text of a topology's latest version.
	Sources(ctx context.Context, name string) (Sources, error)
	CheckDraft(ctx context.Context, d Draft) (Verdict, error)
	// DeployDraft deploys a draft that has no problems, and returns as Deploy does.
	DeployDraft(ctx context.Context, d Draft) (Verdict, error)
	// Preview is a preview for the console: like Tail, but a few records a second.
	Preview(ctx context.Context, name, output string, emit func(Glimpse) error) error
	// Series returns the points of the last hour that come after a time, oldest first.
	Series(ctx context.Context, name string, after time.Time) ([]Point, error)
	ListConnectors(ctx context.Context) ([]Connector, error)
}

// Sources are the text of a topology and of its scripts.
type Sources struct {
	Revision string            `json:"revision"`
	Main     string            `json:"main"`     // the name of the topology file
	Files    map[string]string `json:"files"`    // by path from its folder
	Packages []string          `json:"packages"` // of npm, that scripts can import
}

// MaxUploads bounds the uploads of one draft together, in bytes.
const MaxUploads = 32 << 20

// A Draft is the text of a topology that is yet to be checked and bundled.
type Draft struct {
	Topology string            `json:"topology,omitempty"` // that it is an edit of; empty for a new one
	Revision string            `json:"revision,omitempty"` // of the sources that were edited
	Main     string            `json:"main,omitempty"`     // the name of a new topology's file
	Files    map[string]string `json:"files"`              // those of an edit that are left out stay as they are
	Set      map[string]string `json:"set,omitempty"`      // values for ${NAME}, which are written into its `vars`
	Uploads  map[string][]byte `json:"uploads,omitempty"`  // files for its sources to read, by path; a check needs only their names
	Fresh    bool              `json:"fresh,omitempty"`    // discard its state and position
	Force    bool              `json:"force,omitempty"`    // Fresh may discard records
	Reset    []string          `json:"reset,omitempty"`    // operators whose state to discard
}

// A Verdict is what a daemon makes of a draft.
type Verdict struct {
	Problems []Problem `json:"problems"`

	// If there are none:
	Name      string    `json:"name"`
	Operators []Outline `json:"operators"`         // upstream first
	Home      string    `json:"home"`              // the daemon that deploys it, and has its files
	Folder    string    `json:"folder"`            // that its connectors' paths are relative to; empty if it has no files
	Uploads   []string  `json:"uploads,omitempty"` // the draft's files that its sources read, which a deploy writes to that folder
	DryRun    *DryRun   `json:"dry_run,omitempty"` // what a deploy would do; only in the check of an edit
}

// A Problem is a mistake in a draft.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`   // from 1; 0 if it is on no line
	Column  int    `json:"column"` // in characters, from 1; 0 for the whole line
	Message string `json:"message"`
}

// An Outline is an operator of a draft.
type Outline struct {
	Name string   `json:"name"`
	Kind string   `json:"kind"` // source, script, keyed, query, lookup or sink
	From []string `json:"from"`
}

// A Glimpse is a preview of an operator's output: a few records, as text.
type Glimpse struct {
	Records []string `json:"records"` // as JSON text, each cut at 2,000 bytes
	Skipped uint64   `json:"skipped"` // since the last one
}

func consoleRoutes(c Console) []route {
	const topology = prefix + "/topologies/{name}"
	return []route{
		seriesRoute(c), connectorsRoute(c),
		{"sources", "GET " + topology + "/sources", Admin, "Read the text of a topology and of its scripts",
			answer(func(r *http.Request) (Sources, error) { return c.Sources(r.Context(), r.PathValue("name")) })},
		{"checkDraft", "POST " + prefix + "/drafts/check", Admin, "Find the mistakes in the text of a topology",
			exchange(func(r *http.Request, body Draft) (Verdict, error) { return c.CheckDraft(r.Context(), body) })},
		{"deployDraft", "POST " + prefix + "/drafts/deploy", Admin, "Bundle and deploy the text of a topology, unless it has mistakes",
			exchange(func(r *http.Request, body Draft) (Verdict, error) { return c.DeployDraft(r.Context(), body) })},
		{"glimpses", "GET " + topology + "/operators/{op}/glimpses", Read, "Follow a few records a second of an operator's output",
			lines(func(r *http.Request, emit func(Glimpse) error) error {
				return c.Preview(r.Context(), r.PathValue("name"), r.PathValue("op"), emit)
			})},
	}
}

// Sources implements Console.
func (c *Client) Sources(ctx context.Context, name string) (Sources, error) {
	return call[Sources](ctx, c, http.MethodGet, topologyPath(name)+"/sources", nil)
}

// CheckDraft implements Console.
func (c *Client) CheckDraft(ctx context.Context, d Draft) (Verdict, error) {
	return call[Verdict](ctx, c, http.MethodPost, "/drafts/check", d)
}

// DeployDraft implements Console.
func (c *Client) DeployDraft(ctx context.Context, d Draft) (Verdict, error) {
	return call[Verdict](ctx, c, http.MethodPost, "/drafts/deploy", d)
}

// Preview implements Console.
func (c *Client) Preview(ctx context.Context, name, output string, emit func(Glimpse) error) error {
	return follow(ctx, c, operatorPath(name, output)+"/glimpses", emit)
}
