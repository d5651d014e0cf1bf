package http

import (
	"crypto/hmac"
	"crypto/sha512"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func accepted(t *testing.T, source *ct.Source, answer <-chan string, want string) {
	t.Helper()
	source.Expect(want)
	source.Commit()
	expect(t, answer, "200")
}

func TestForms(t *testing.T) {
	t.Parallel()
	source, url := listen(t, topology.Remote{Options: map[string]string{"methods": "POST GET"}}, false)
	const parts = "--b\r\nContent-Disposition: form-data; name=a\r\n\r\né\r\n--b\r\nContent-Disposition: form-data; name=f; filename=x\r\n\r\n\xff\r\n--b--\r\n"
	for _, c := range []struct{ method, query, kind, body, want string }{
		{"POST", "", formType + "; charset=UTF-8", "b=x+%26&a=1&a=2", `{"a":["1","2"],"b":"x &"}`},
		{"POST", "", formType, `{"a":"b=c"}`, `{"a":"b=c"}`},
		{"POST", "", "multipart/form-data; boundary=b", parts, `{"a":"é","f":"/w=="}`},
		{"GET", "?t=21.5", "", "", `{"t":"21.5"}`},
	} {
		accepted(t, source, request(t, true, c.method, url+c.query, c.body, "Content-Type", c.kind), c.want)
	}
	expect(t, request(t, false, "POST", url, `{"a=1`, "Content-Type", formType), "400")
	expect(t, request(t, false, "POST", url, parts[:60], "Content-Type", "multipart/form-data; boundary=b"), "400")
	expect(t, request(t, false, "GET", url, "", "Sec-Fetch-Site", "cross-site"), "403")
	expect(t, request(t, false, "PUT", url, "1"), "405")
}

func TestAMetaHasNoCredentials(t *testing.T) {
	t.Parallel()
	source, url := listen(t, topology.Remote{Token: "sesame"}, false)
	accepted(t, source, request(t, true, "POST", url+"?author=a&access_token=hunter2&apiKey=hunter2&k=sesame", "1",
		"Authorization", "Bearer sesame", "Cookie", "hunter2", "X-Api-Key", "hunter2", "X-Gitlab-Token", "hunter2",
		"X-Event-Key", "push", "X-Long", strings.Repeat("x", connector.MaxMeta)), "1")
	meta := source.Records[0].Meta
	if strings.Contains(meta, "hunter2") || strings.Contains(meta, "sesame") || len(meta) > connector.MaxMeta ||
		string(record.Lookup([]byte(meta), "query")) != `{"author":"a"}` || string(record.Lookup([]byte(meta), "headers.x-event-key")) != `"push"` {
		t.Errorf("the meta is %s", meta)
	}
}

func TestSignatures(t *testing.T) {
	t.Parallel()
	// The example in GitHub's documentation.
	const secret, body, signed = "It's a Secret to Everybody", "Hello, World!", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	env := ct.Env(topology.Remote{Listen: "127.0.0.1:0", Secrets: map[string]string{"hmac_secret": secret}})
	env.Spec.Format, env.SkipErrors = topology.FormatText, true
	source := ct.Open(t, new(openRequests).newIngest, env, nil)
	url := strings.TrimPrefix(source.Await("listening"), "ok: listening on ")

	mac := hmac.New(sha512.New, []byte(secret))
	mac.Write([]byte(zipped("a")))
	ofZipped := base64.StdEncoding.EncodeToString(mac.Sum(nil))
	expect(t, request(t, false, "POST", url, body), "401")
	expect(t, request(t, false, "POST", url, body+"!", defaultSignatureHeader, signed), "401")
	expect(t, request(t, false, "POST", url, "", defaultSignatureHeader, signed), "401")
	expect(t, request(t, false, "POST", url, body, defaultSignatureHeader, signed[:47]), "401")
	expect(t, request(t, false, "POST", url, "\x4b\x04\x00", defaultSignatureHeader, signed, "Content-Encoding", "deflate"), "401")
	accepted(t, source, request(t, true, "POST", url, body, defaultSignatureHeader, signed), `"Hello, World!"`)
	accepted(t, source, request(t, true, "POST", url, zipped("a"), defaultSignatureHeader, ofZipped, "Content-Encoding", "gzip"), `"a"`)
}

func TestReplies(t *testing.T) {
	t.Parallel()
	requests := &openRequests{}
	env := ct.Env(topology.Remote{Listen: "127.0.0.1:0", Options: map[string]string{"reply": "true"}})
	env.Spec.Format = ""
	source := ct.Open(t, requests.newIngest, env, nil)
	url := strings.TrimPrefix(source.Await("listening"), "ok: listening on ")
	ask := func(method, path, body, want string) <-chan string {
		answer := request(t, true, method, url+path, body)
		source.Expect(want)
		source.Commit()
		return answer
	}
	first, second, third := ask("POST", "", "[1,2]", "[1,2]"), ask("GET", "?q=a", "", `{"q":"a"}`), ask("DELETE", "", "", `{}`)

	sink, err := requests.newReplySink(ct.Env(topology.Remote{Options: map[string]string{"status_from": "status"}}))
	ct.Must(t, err)
	items := ct.Items(`{"status":404}`, `"first"`, `"again"`, `{"status":7}`, `"of no request"`)
	for i, to := range []int{1, 0, 0, 2} {
		items[i].Meta = source.Records[to].Meta
	}
	if rejected := ct.Send(t, sink, items); len(rejected) != 2 || rejected[0] != 3 {
		t.Errorf("it refuses %v", rejected)
	}
	expect(t, first, `200 "first"`)
	expect(t, second, `404 {"status":404}`)
	expect(t, third, "500")
}

func TestARequestWithoutAReplyTimesOut(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		requests := &openRequests{}
		env := ct.Env(topology.Remote{Options: map[string]string{"reply": "true"}})
		in, err := requests.newIngest(env)
		ct.Must(t, err)
		queue := connector.NewQueue(t.Context(), env, nil)
		go func() {
			_, _ = queue.Read(t.Context(), 1)
			queue.Acknowledge(1)
		}()
		began := time.Now()
		if r := in.(*ingest).serve(httptest.NewRequest(http.MethodGet, "/", nil), queue); r.status != 504 || time.Since(began) != 30*time.Second {
			t.Errorf("it answers %d after %v", r.status, time.Since(began))
		}
		for id := range requests.byID.Range {
			t.Errorf("%v is still open", id)
		}
	})
}
