package api

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wlsp2p/wlsp2p/internal/durable"
)

const (
	endpointFile    = "api.json"
	endpointVersion = 1
)

// An Endpoint is how commands find their daemon. It is kept in the daemon's
// folder, so whoever may read that folder may command the daemon.
type Endpoint struct {
	Version int    `json:"version"`
	URL     string `json:"url"`
	Token   string `json:"token"` // gives Admin

	ReadToken string `json:"read_token"` // gives Read
}

// ConsolePath is where the daemon serves the console. It ends with a slash.
func (e Endpoint) ConsolePath() string { return "/console/" + e.derive("console") + "/" }

// derive returns a lesser secret, which changes with the token and does not reveal it.
func (e Endpoint) derive(purpose string) string {
	mac := hmac.New(sha256.New, []byte(e.Token))
	mac.Write([]byte(purpose))
	return base32.StdEncoding.EncodeToString(mac.Sum(nil))[:26] // as long as rand.Text
}

// ReadEndpoint returns the endpoint in a daemon's folder.
func ReadEndpoint(dir string) (e Endpoint, err error) {
	path := filepath.Join(dir, endpointFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return e, err
	}
	if err := json.Unmarshal(data, &e); err != nil {
		return e, fmt.Errorf("%s is damaged (%w); delete it and start the daemon again", path, err)
	}
	if e.Version > endpointVersion {
		return e, fmt.Errorf("%s has format %d, and this wlsp2p reads up to %d; run a newer wlsp2p", path, e.Version, endpointVersion)
	}
	return e, nil
}

// WriteEndpoint records where a daemon listens. The token is that of its last
// run, so that programs which hold it keep working.
func WriteEndpoint(dir, url string) (Endpoint, error) {
	e, err := ReadEndpoint(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return e, err
	}
	if e.Token == "" {
		e.Token = rand.Text()
	}
	e.Version, e.URL, e.ReadToken = endpointVersion, url, e.derive("read")
	data, err := json.Marshal(e)
	if err != nil {
		return e, err
	}
	return e, durable.WriteFile(filepath.Join(dir, endpointFile), data)
}
