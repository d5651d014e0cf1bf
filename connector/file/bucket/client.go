// Package bucket reads and writes the objects of S3 and of servers like it.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const scheme = "s3://"

// Named reports whether a path is of a bucket.
func Named(path string) bool { return strings.HasPrefix(path, scheme) }

// Split returns the bucket and the key in a path that is Named.
func Split(path string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(path, scheme), "/")
	return bucket, key
}

// Keys returns those that say where a bucket is, and who uses it.
func Keys() []connector.Key {
	keys := []connector.Key{
		{Name: "endpoint", Implied: "`AWS_ENDPOINT_URL`, or Amazon's", Doc: "The S3 server's URL, such as `http://nas:9000`"},
		{Name: "region", Implied: "`AWS_REGION`, or what the server says", Doc: "The bucket's region"},
		{Name: "access_key", Implied: "`AWS_ACCESS_KEY_ID`, or no login", Doc: "The id of the access key"},
		{Name: "secret_key", Type: connector.Secret, Implied: "`AWS_SECRET_ACCESS_KEY`", Doc: "Its secret"},
		topology.KeyTLS,
	}
	for i := range keys {
		keys[i].Unused = func(c *connector.Settings) string {
			if Named(c.Written) {
				return ""
			}
			return "is for a path that starts with s3://; remove it"
		}
	}
	return keys
}

// Check finds the mistakes in the settings of a connector whose path is Named.
func Check(c *connector.Settings, complain connector.Complain) {
	if bucket, key := Split(c.Written); s3utils.CheckValidBucketName(bucket) != nil || key == "" || strings.HasSuffix(key, "/") {
		complain("path", "%q is not a bucket and a key; write it like s3://logs/2026/a.jsonl, with any pattern, time or field after the bucket", c.Written)
	}
	if endpoint := c.Option("endpoint"); endpoint != "" && !strings.Contains(endpoint, "${") {
		if _, err := parseEndpoint(endpoint); err != nil {
			complain("endpoint", "%v", err)
		}
	}
	if (c.Option("access_key") == "") != (c.Option("secret_key") == "") {
		complain("", "`access_key:` and `secret_key:` go together; add the other")
	}
}

func parseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
		return nil, errors.New("`endpoint:` must be http:// or https:// and a host, such as http://nas:9000; the bucket goes in `path:`, and a login in `access_key:` and `secret_key:`")
	}
	return u, nil
}

// A Client uses one bucket. Its calls wait out a server that is away, until their context ends.
type Client struct {
	env       connector.Env
	bucket    string
	api       *minio.Client
	transport *http.Transport
}

// answerWithin is how long a server may be silent after a request.
const answerWithin = time.Minute

// NewClient returns the client for a connector's path. It connects to nothing yet.
func NewClient(env connector.Env) (*Client, error) {
	endpoint, err := parseEndpoint(cmp.Or(env.Option("endpoint"), os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil {
		return nil, err
	}
	c := &Client{env: env}
	if c.transport, err = connector.Transport(env.Spec.TLS, answerWithin); err != nil {
		return nil, err
	}
	c.transport.ResponseHeaderTimeout, c.transport.DisableCompression = answerWithin, true
	login := credentials.NewEnvAWS()
	if id := env.Option("access_key"); id != "" {
		login = credentials.NewStaticV4(id, env.Option("secret_key"), "")
	}
	c.bucket, _ = Split(env.Spec.Written)
	c.api, err = minio.New(endpoint.Host, &minio.Options{
		Creds: login, Secure: endpoint.Scheme == "https", Transport: c.transport, MaxRetries: 1,
		Region: cmp.Or(env.Option("region"), os.Getenv("AWS_REGION")),
	})
	return c, err
}

// Close drops the connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// persist calls try until it succeeds. A refusal is final under `run`, where somebody is waiting. A
// daemon waits for the bucket to be made, or the key to be allowed.
func (c *Client) persist(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil {
			c.env.Health.OK("")
			return nil
		}
		if ctx.Err() != nil || connector.IsFatal(err) {
			return err
		}
		answer, _ := errors.AsType[minio.ErrorResponse](err)
		switch answer.StatusCode {
		case http.StatusMovedPermanently, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
			err = fmt.Errorf("the bucket %s answers %s: %w; check `path:`, `endpoint:`, `region:` and the keys", c.bucket, answer.Code, err)
			if c.env.Scratch && answer.Code != "RequestTimeout" {
				return connector.Fatal(err)
			}
		}
		outage, err := c.env.Endure(err)
		if err != nil {
			return err
		}
		if err := connector.Pause(ctx, outage); err != nil {
			return err
		}
	}
}

func isMissing(err error) bool {
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	return answer.Code == minio.NoSuchKey
}

func hasStatus(err error, status int) bool {
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	return answer.StatusCode == status
}
