package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// deploy deploys a topology whose paths start at the session's folder.
func (s *session) deploy(ctx context.Context, d *mesh.Daemon, name, yaml string, flags ...string) error {
	path := s.path(name + ".yaml")
	if err := os.WriteFile(path, []byte(yaml), 0o600); err != nil {
		return err
	}
	_, err := d.Run(ctx, append([]string{"deploy", path}, flags...)...)
	return err
}

// serve deploys a topology, and returns the URL at which its source "in" listens.
func (s *session) serve(ctx context.Context, d *mesh.Daemon, name, yaml string) (url string, err error) {
	if err := s.deploy(ctx, d, name, yaml); err != nil {
		return "", err
	}
	_, err = d.AwaitStatus(ctx, name, func(status api.Status) error {
		var listens bool
		if url, listens = strings.CutPrefix(status.Operators["in"].Detail, "listening on "); !listens {
			return fmt.Errorf("the source of %s does not listen", name)
		}
		return nil
	})
	return url, err
}

// maxPosts is how many requests may wait for their answers. A source serves 1,024.
const maxPosts = 512

var poster = &http.Client{Transport: &http.Transport{MaxConnsPerHost: maxPosts, MaxIdleConnsPerHost: maxPosts}}

func post(ctx context.Context, url, body string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := poster.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s: %s", url, response.Status, answer)
	}
	return err
}
