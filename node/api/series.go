package api

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Latency sums up how long sampled records took from their sources to an end of the graph.
type Latency struct {
	MedianMs float64 `json:"median_ms"`
	P99Ms    float64 `json:"p99_ms"`
	Samples  int     `json:"samples"`
}

// A Point is what a topology did in the five seconds up to a time.
type Point struct {
	Time    time.Time `json:"time"`
	Running bool      `json:"running"`
	In      float64   `json:"in"`                // records a second, from its sources
	Out     float64   `json:"out"`               // likewise, into its sinks and from the operators that nothing reads
	Latency *Latency  `json:"latency,omitempty"` // if any record was timed
	Utility *float64  `json:"utility,omitempty"`
	Best    *float64  `json:"best,omitempty"` // the utility of the best placement known
}

func seriesRoute(c Console) route {
	return route{"series", "GET " + prefix + "/topologies/{name}/series?after=", Read, "Give the last hour of a topology's throughput, latency and utility",
		answer(func(r *http.Request) ([]Point, error) {
			var after time.Time
			if text := r.URL.Query().Get("after"); text != "" && after.UnmarshalText([]byte(text)) != nil {
				return nil, Errorf(http.StatusBadRequest, "`after` is %q; write a time such as 2026-01-31T12:00:00Z", text)
			}
			return c.Series(r.Context(), r.PathValue("name"), after)
		})}
}

// Series implements Console.
func (c *Client) Series(ctx context.Context, name string, after time.Time) ([]Point, error) {
	return call[[]Point](ctx, c, http.MethodGet, topologyPath(name)+"/series?after="+url.QueryEscape(after.Format(time.RFC3339Nano)), nil)
}
