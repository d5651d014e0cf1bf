package lookup

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func start(t *testing.T, op topology.Operator, spec topology.Lookup, handler http.HandlerFunc) *Lookup {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	spec.URL, spec.Into, spec.Timeout = "${BASE}/geo/{ip}?key=${KEY}", "geo", cmp.Or(spec.Timeout, time.Hour)
	op.Name, op.Lookup = "l", &spec
	remote, secrets, _ := connector.Resolve(spec.Remote, func(name string) string { return map[string]string{"BASE": server.URL, "KEY": "{s3cret}"}[name] })
	l, err := New(t.Context(), &op, remote, secrets, nil)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func jobOf(records ...string) (job work.Job) {
	for _, data := range records {
		job.Calls = append(job.Calls, work.Call{Record: record.Record{Data: []byte(data)}})
	}
	return job
}

func TestRequestsOverlapAndRecordsKeepTheirOrder(t *testing.T) {
	var requests atomic.Int32
	third := make(chan struct{})
	l := start(t, topology.Operator{}, topology.Lookup{Concurrency: 4, Cache: time.Hour}, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		ip := path.Base(r.URL.Path)
		if ip == "3" {
			close(third)
		}
		<-third
		fmt.Fprintf(w, "[\n%s, %q]", ip, r.URL.Query().Get("key"))
	})
	result := l.Run(jobOf(`{"ip":1,"geo":0}`, `{"ip":"2"}`, `{"ip":1}`, `{"ip":3}`, `{"ip":2}`))
	var got []string
	for _, o := range result.Outputs {
		got = append(got, strings.ReplaceAll(string(o.Data), `,"{s3cret}"`, ""))
	}
	if want := `{"ip":1,"geo":[1]} {"ip":"2","geo":[2]} {"ip":1,"geo":[1]} {"ip":3,"geo":[3]} {"ip":2,"geo":[2]}`; strings.Join(got, " ") != want || requests.Load() != 3 {
		t.Errorf("%d requests gave %s: %s", requests.Load(), got, result.Failure)
	}
}

func TestWhatGoesWrongFollowsOnError(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect has left the server") }))
	defer elsewhere.Close()
	var flaky atomic.Int32
	handler := func(w http.ResponseWriter, r *http.Request) {
		switch path.Base(r.URL.Path) {
		case "away":
			http.Redirect(w, r, elsewhere.URL, http.StatusFound)
		case "near":
			http.Redirect(w, r, "/geo/empty", http.StatusFound)
		case "big":
			fmt.Fprint(w, strings.Repeat("1", maxAnswer+1))
		case "html":
			fmt.Fprint(w, "<p>", r.URL)
		case "missing":
			http.NotFound(w, r)
		case "slow":
			<-r.Context().Done()
		case "flaky":
			if flaky.Add(1) < 3 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}
	}
	var op topology.Operator
	op.SkipErrors, op.Retry = true, &topology.Retry{For: time.Hour}
	l := start(t, op, topology.Lookup{Concurrency: 2}, handler)
	for data, want := range map[string]string{
		`{"ip":"near"}`: `"geo":null`, `{"ip":"flaky"}`: `"geo":null`, `{"ip":"away"}`: "same server", `{"ip":"big"}`: "limit of 1 MB",
		`{"ip":"html"}`: "not JSON", `{"ip":"missing"}`: "404", `{"ip":".."}`: "change the path", `{"ip":""}`: "change the path",
		`{"ip":[]}`: "not a text", `7`: "missing",
	} {
		o := l.Run(jobOf(data)).Outputs[0]
		if got := string(o.Data); !strings.Contains(got, want) || strings.Contains(got, "s3cret") || (o.Port == "") != (want == `"geo":null`) {
			t.Errorf("%s gives %s on %q, and not %s", data, got, o.Port, want)
		}
	}

	op.SkipErrors, op.Retry = false, &topology.Retry{}
	l = start(t, op, topology.Lookup{Concurrency: 1, Remote: topology.Remote{Timeout: time.Millisecond}}, handler)
	if r := l.Run(jobOf(`{"ip":"slow"}`, `{"ip":"near"}`)); r.Done != 0 || !strings.Contains(r.Failure, "no answer from 127") {
		t.Errorf("a timeout under `on_error: fail` gives %+v", r)
	}
}

func TestTheCacheIsBoundedInTimeAndBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests, body := 0, make([]byte, maxAnswer)
		c := newCache(time.Minute, func(string) ([]byte, error) { requests++; return body, nil })
		asks := func(url string) bool {
			before := requests
			c.ask(url).coming.Wait()
			return requests > before
		}
		for n := range 200 {
			asks(fmt.Sprint(n))
		}
		if c.answers.Len() > maxCachedBytes/maxAnswer || asks("199") || !asks("0") {
			t.Errorf("it holds %d answers, or not the latest", c.answers.Len())
		}
		if time.Sleep(time.Minute); !asks("199") {
			t.Error("an answer outlasts its time")
		}
	})
}
