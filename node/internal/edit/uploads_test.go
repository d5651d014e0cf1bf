package edit_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func TestADraftBringsTheFilesThatItsSourcesRead(t *testing.T) {
	ctx, n := t.Context(), startDaemon(t, "home", nil, "")
	draftOf := func(name, path string, uploads map[string][]byte) api.Draft {
		return api.Draft{Main: name, Files: map[string]string{name: "operators: {in: {source: {type: file, path: " + path + "}}}"}, Uploads: uploads}
	}
	rows := []byte("n\r\n1\r\n\xe9\r\n")
	for want, draft := range map[string]api.Draft{
		"in reads data/in.csv, which home does not have": draftOf("a.yaml", "data/in.csv", map[string][]byte{"in.csv": rows}),
		"in reads ../in.csv, which home does not have":   draftOf("a.yaml", "../in.csv", map[string][]byte{"../in.csv": rows}),
		"over 32 MB": draftOf("a.yaml", "in.csv", map[string][]byte{"in.csv": make([]byte, api.MaxUploads+1)}),
	} {
		wantWords(t, must(n.API.DeployDraft(ctx, draft)).Problems, want)
	}

	v := must(n.API.CheckDraft(ctx, draftOf("a.yaml", "data/*.csv", map[string][]byte{"data/in.csv": nil, "unread.csv": nil})))
	if _, err := os.Stat(v.Folder); len(v.Uploads) != 1 || err == nil {
		t.Errorf("a check gives %+v, and must write nothing", v)
	}
	must(n.API.DeployDraft(ctx, draftOf("a.yaml", "data/in.csv", map[string][]byte{"data/in.csv": rows, "unread.csv": rows})))
	must(n.API.DeployDraft(ctx, draftOf("b.yaml", "data/in.csv", map[string][]byte{"data/in.csv": rows})))
	_, err := n.API.DeployDraft(ctx, draftOf("c.yaml", "data/in.csv", map[string][]byte{"data/in.csv": []byte("n\r\n2\r\n3\r\n")}))
	wantWords(t, err, "is there already, with other contents")
	if got := must(os.ReadFile(filepath.Join(v.Folder, "data/in.csv"))); string(got) != string(rows) || len(must(os.ReadDir(v.Folder))) != 1 {
		t.Errorf("the folder has %v, and the file %q", must(os.ReadDir(v.Folder)), got)
	}

	outside := t.TempDir()
	if err := os.Symlink(outside, filepath.Join(v.Folder, "link")); err != nil {
		t.Fatal(err)
	}
	_, err = n.API.DeployDraft(ctx, draftOf("d.yaml", "link/in.csv", map[string][]byte{"link/in.csv": rows}))
	if wantWords(t, err, "cannot upload"); len(must(os.ReadDir(outside))) > 0 {
		t.Error("an upload has followed a link out of its folder")
	}
}
