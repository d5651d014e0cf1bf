package plan

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// FieldsRead returns the only fields of a file's records that anything reads, or nil if they
// must stay whole: to be passed on, shown, or set aside as rejects or as late.
func (g *Graph) FieldsRead(s *Stage) []string {
	if !s.Rereadable() || g.Topology.Priority.Follows(s.Name) || s.Op.Time != nil && s.Op.SkipErrors {
		return nil
	}
	fields := s.TimeFields()
	for reader, port := range s.Readers() {
		if port == record.ErrorsPort {
			continue
		}
		keepsLate := g.OpensQuery(reader) && !s.Scans() // a file that is scanned first has no late records
		if reader.Step() == nil || reader.Op.SkipErrors || keepsLate {
			return nil
		}
		read, whole := reader.Step().Reads()
		if whole {
			return nil
		}
		fields = append(fields, read...)
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// TimeFields returns the fields that may hold the event time of s's records. It is not nil.
func (s *Stage) TimeFields() []string {
	if s.Op.Time == nil {
		return []string{}
	}
	return record.Roots(s.Op.Time.Field)
}
