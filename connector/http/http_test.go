package http

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/internal/web"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func open(t *testing.T, remote topology.Remote, skip bool) *ct.Source {
	env := ct.Env(remote)
	env.Spec.Format, env.SkipErrors = "", skip
	if remote.Listen != "" {
		return ct.Open(t, new(openRequests).newIngest, env, nil)
	}
	return ct.Open(t, newPoller, env, nil)
}

func listen(t *testing.T, remote topology.Remote, skip bool) (*ct.Source, string) {
	remote.Listen = "127.0.0.1:0"
	source := open(t, remote, skip)
	return source, strings.TrimPrefix(source.Await("listening"), "ok: listening on ")
}

// request returns where the status and the body of the answer will come. Like any
// good sender it tries again after 429, if it is patient.
func request(t *testing.T, patient bool, method, url, body string, header ...string) <-chan string {
	answers := make(chan string, 1)
	ctx := ct.Context(t)
	go func() {
		for {
			r, _ := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
			for pair := range slices.Chunk(header, 2) {
				r.Header.Set(pair[0], pair[1])
			}
			response, err := http.DefaultClient.Do(r)
			if err != nil {
				answers <- err.Error()
				return
			}
			text, _ := io.ReadAll(response.Body)
			response.Body.Close()
			if !patient || response.StatusCode != http.StatusTooManyRequests {
				answers <- fmt.Sprint(response.StatusCode, " ", string(text))
				return
			}
		}
	}()
	return answers
}

func expect(t *testing.T, answers <-chan string, want string) {
	t.Helper()
	if got := <-answers; !strings.HasPrefix(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func zipped(text string) string {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	_, _ = io.WriteString(w, text)
	w.Close()
	return buffer.String()
}

func TestIngestAnswersAfterTheCommit(t *testing.T) {
	t.Parallel()
	source, url := listen(t, topology.Remote{}, false)
	answer := request(t, true, "POST", url+"a/b", `[1, {"n": 9007199254740993}]`)
	source.Expect("1", `{"n": 9007199254740993}`)
	if meta := source.Records[0].Meta; !strings.HasPrefix(meta, `{"path":"/a/b","method":"POST","query":{},"headers":{`) {
		t.Errorf("the meta is %s", meta)
	}
	expect(t, request(t, false, "POST", url, "2"), "429") // since nothing reads
	if len(answer) > 0 {
		t.Fatalf("before the commit, the answer is %s", <-answer)
	}
	source.Commit()
	expect(t, answer, `200 {"accepted":2}`)

	answer = request(t, true, "PUT", url, zipped("3\n4\n"), "Content-Encoding", "gzip")
	source.Expect("3", "4")
	ct.Must(t, source.Close())
	expect(t, answer, "503")
}

func TestIngestRefuses(t *testing.T) {
	t.Parallel()
	source, url := listen(t, topology.Remote{Token: "sesame", Route: "/in"}, false)
	withToken := strings.Replace(url, "://", "://any:sesame@", 1)
	expect(t, request(t, false, "POST", url, "1"), "401")
	expect(t, request(t, false, "POST", url, "1", "Authorization", "Bearer sesam"), "401")
	expect(t, request(t, false, "POST", withToken, "1", "Sec-Fetch-Site", "cross-site"), "403")
	expect(t, request(t, false, "POST", withToken+"/x", "1"), "404")
	expect(t, request(t, false, "GET", withToken, ""), "405")
	expect(t, request(t, false, "POST", withToken, "1\n{\n"), `400 {"accepted":0,"error":"the body cannot be read: line 2`)
	expect(t, request(t, false, "POST", withToken, ""), "400")
	expect(t, request(t, false, "POST", withToken, strings.Repeat(" ", record.MaxSize+1)), "413")

	answer := request(t, true, "POST", url, "2", "Authorization", "Bearer sesame")
	source.Expect("2")
	source.Commit()
	expect(t, answer, "200")
}

func TestIngestCountsWhatABodyBecomes(t *testing.T) {
	t.Parallel()
	receiver, err := new(openRequests).newIngest(ct.Env(topology.Remote{}))
	ct.Must(t, err)
	in := receiver.(*ingest)
	in.Spec.Format, in.bodies, in.timeout = topology.FormatJSONL, semaphore.NewWeighted(10_000), 0
	queue := connector.NewQueue(t.Context(), in.Env, nil)
	go func() { _, _ = queue.Read(t.Context(), 1) }()
	post := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(strings.Repeat("1\n", 1000)))
	if status := in.serve(post, queue).status; status != http.StatusTooManyRequests {
		t.Errorf("2 kB that become 73 kB are answered with %d", status)
	}
}

func TestAWebhookPostsToAnIngestSourceOverTLS(t *testing.T) {
	t.Parallel()
	certificate, _, _ := ct.Certificate(t, "127.0.0.1:0")
	source, url := listen(t, topology.Remote{TLS: certificate, Token: "sesame"}, false)
	send := func(tls topology.TLS) error {
		sink, err := NewSink(ct.Env(topology.Remote{URL: url, TLS: tls, Token: "sesame"}))
		if err != nil {
			return err
		}
		defer sink.Close()
		for ctx := ct.Context(t); ; {
			_, err = sink.Send(ctx, ct.Items("1"))
			if r, _ := errors.AsType[web.Refusal](err); r.Status != http.StatusTooManyRequests {
				return err
			}
		}
	}
	if send(topology.TLS{CA: certificate.CA}) == nil {
		t.Error("a client without a certificate is admitted")
	}
	sent := make(chan error, 1)
	go func() { sent <- send(certificate) }()
	source.Expect("1")
	source.Commit()
	ct.Must(t, <-sent)
}

func TestPolling(t *testing.T) {
	t.Parallel()
	var polls atomic.Int32
	bodies := []string{`{"a":1}`, "", "fail", "[2,3]", "<html>", "4"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/data", http.StatusFound)
			return
		}
		body := bodies[min(int(polls.Add(1)), len(bodies))-1]
		if user, password, _ := r.BasicAuth(); body == "fail" || user+password+r.Header.Get("X-Key") != "abc" {
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprint(w, body)
	}))
	defer server.Close()
	remote := topology.Remote{URL: server.URL + "/moved", Every: time.Millisecond, Username: "a", Password: "b", Headers: map[string]string{"x-key": "c"}}

	source := open(t, remote, false)
	source.Expect(`{"a":1}`, "2", "3")
	source.Await("answers 502 Bad Gateway")
	source.Fails("on_error: skip")
	ct.Must(t, source.Close())

	polls.Store(3)
	source = open(t, remote, true)
	source.Expect("2", "3", "!", "4", "4")
	ct.Must(t, source.Close())
}

func TestWebhook(t *testing.T) {
	t.Parallel()
	posts, status := make(chan string, 100), atomic.Int32{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- fmt.Sprintf("%s %.8s %s", r.Method, r.Header.Get("Idempotency-Key"), body)
		if bytes.Contains(body, []byte("13")) {
			w.WriteHeader(http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(int(cmp.Or(status.Load(), http.StatusNoContent)))
	}))
	defer server.Close()
	newSink := func(batch int) connector.Sender {
		sink, err := NewSink(ct.Env(topology.Remote{URL: server.URL + "/hook/sesame?key=sesame", Batch: batch}))
		ct.Must(t, err)
		return sink
	}
	posted := func(want ...string) {
		t.Helper()
		var got []string
		for range len(posts) {
			got = append(got, <-posts)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	waits := func(sink connector.Sender) {
		t.Helper()
		if n, err := sink.Send(t.Context(), ct.Items("1", "2")); n != 0 || err == nil || connector.IsRejected(err) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("got %d and %v", n, err)
		}
	}

	for _, code := range []int32{401, 404, 429, 500} {
		status.Store(code)
		waits(newSink(0))
		posted("POST 1 1")
	}
	status.Store(0)
	if rejected := ct.Send(t, newSink(0), ct.Items("1", "13", "2")); !slices.Equal(rejected, []int{1}) {
		t.Errorf("rejected %v", rejected)
	}
	posted("POST 1 1", "POST 13 13", "POST 2 2")
	if rejected := ct.Send(t, newSink(2), ct.Items("1", "2", "13", "3", "4", "5")); !slices.Equal(rejected, []int{2}) {
		t.Errorf("rejected %v", rejected)
	}
	posted("POST 6b51d431 [1,2]", "POST d2f48367 [13,3]", "POST 13 [13]", "POST 3 [3]", "POST 811786ad [4,5]")
	server.Close()
	waits(newSink(0))
}

func FuzzDecode(f *testing.F) {
	for _, body := range []string{"[]", "[1,\n[2]]", "1\r\n\r\n{}", "\uFEFF{\n}", "[1]\n[2", ""} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		records, _ := connector.Decode("", body, "")
		for _, r := range records {
			if record.Validate(r.Data) != nil || bytes.ContainsAny(r.Data, "\r\n") {
				t.Errorf("%q gives %q", body, r.Data)
			}
		}
	})
}
