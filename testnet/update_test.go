package testnet_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

var stamp = regexp.MustCompile(`,"version":\d+`)

// setVersion makes split stamp its records.
func (s *scene) setVersion(version int) { s.topology.Operators["split"].Params["version"] = version }

// finishInVersions finishes exactly, but for the stamps, and returns the version
// that handled each number that has output. It must be the same in both sinks.
func (s *scene) finishInVersions() map[int]int {
	s.Helper()
	got, versions := s.finish(), map[int]int{}
	for _, lines := range [][]string{got.Ordered, got.Keyed} {
		for i, line := range lines {
			r, err := workload.Parse(line)
			s.must(err)
			if r.N == nil {
				continue
			}
			if other, seen := versions[*r.N]; seen && other != r.Version {
				s.Fatalf("number %d was handled by versions %d and %d", *r.N, other, r.Version)
			}
			versions[*r.N], lines[i] = r.Version, stamp.ReplaceAllString(line, "")
		}
	}
	s.must(workload.Compare(quiet, got))
	return versions
}

func TestUpdateInMidStream(t *testing.T) {
	s := newScene(t, 3)
	for version := 1; version <= 3; version++ {
		s.setVersion(version)
		s.deploy()
	}
	versions := s.finishInVersions()
	var sequence []int
	for _, n := range slices.Sorted(maps.Keys(versions)) {
		sequence = append(sequence, versions[n])
	}
	if sequence = slices.Compact(sequence); !slices.Equal(sequence, []int{1, 2, 3}) {
		t.Errorf("the versions took turns as %v", sequence)
	}
}

func TestAFixResumesAtTheFailingRecord(t *testing.T) {
	const failing = 50
	s := newScene(t, 3)
	split := s.topology.Operators["split"]
	fixed := split.Code
	split.Code = strings.Replace(fixed, "\n", fmt.Sprintf("\nif (n === %d) throw new Error('unlucky');", failing), 1)
	s.setVersion(1)
	_, err := s.home.Run(s.ctx, "deploy", "--wait", s.save(s.topology))
	s.failsWith(err, "unlucky", fmt.Sprintf(`"n":%d`, failing))
	s.awaitState(s.bystander(), api.Failed, "unlucky")

	split.Code = fixed
	s.setVersion(2)
	s.deploy()
	for n, version := range s.finishInVersions() {
		if (n < failing) != (version == 1) {
			t.Fatalf("number %d was handled by version %d, and the first failed at %d", n, version, failing)
		}
	}
}

func TestAnUpdateAddsAndRemovesOperators(t *testing.T) {
	s := newScene(t, 3)
	s.deploy()

	operators := s.topology.Operators
	operators["relay"] = &workload.Operator{From: []string{"split"}, Code: "export default (r) => r;"}
	operators["copy"] = workload.Sink("copy", "relay")
	operators["ordered"].From = []string{"relay"}
	s.deploy()
	s.flows("copy")

	delete(operators, "relay")
	delete(operators, "copy")
	operators["ordered"].From = []string{"split"}
	s.deploy()
	if got := s.status().Order; len(got) != len(operators) {
		t.Errorf("the operators are %v", got)
	}
	s.finishExactly()

	copied, err := s.topology.Lines("copy")
	s.must(err)
	from := slices.Index(quiet.Ordered, copied[0])
	if from < 1 || from+len(copied) >= len(quiet.Ordered) {
		t.Fatalf("the passing sink has %d records from number %d, and should have only some from the middle", len(copied), from)
	}
	s.must(workload.CompareLines(quiet.Ordered[from:from+len(copied)], copied))
}

func TestAnUpdateThatWouldOrphanStateIsRefused(t *testing.T) {
	s := newScene(t, 3)
	s.deploy()
	totals := s.topology.Operators["totals"]
	totals.Key = "side"
	_, err := s.home.Run(s.ctx, "deploy", s.save(s.topology))
	s.failsWith(err, "totals", "orphan", "--fresh")
	totals.Key = "key"
	s.finishExactly()
}
