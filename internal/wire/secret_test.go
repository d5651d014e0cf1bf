package wire

import "testing"

func TestWhomTermsAdmit(t *testing.T) {
	const id = idPrefix + "abc"
	lab := map[string]string{"site": "lab"}
	for name, c := range map[string]struct {
		terms *SecretTerms
		peer  *Peer
		want  bool
	}{
		"a denied admin":        {&SecretTerms{Deny: []string{"a"}}, &Peer{Name: "a", Role: Role_ROLE_ADMIN}, true},
		"a denied host":         {&SecretTerms{Deny: []string{"a"}}, &Peer{Name: "a", Role: Role_ROLE_HOST}, false},
		"a guest":               {&SecretTerms{}, &Peer{Role: Role_ROLE_GUEST}, false},
		"a host of each":        {&SecretTerms{Each: []string{"site=lab"}}, &Peer{Labels: lab, Role: Role_ROLE_HOST}, true},
		"a host outside each":   {&SecretTerms{Each: []string{"site=lab"}}, &Peer{Role: Role_ROLE_HOST}, false},
		"a host without a GPU":  {&SecretTerms{Requires: []string{"gpu"}}, &Peer{Role: Role_ROLE_HOST}, false},
		"a host by its id":      {&SecretTerms{Allow: []string{id}}, &Peer{Id: id, Role: Role_ROLE_HOST}, true},
		"a host named as an id": {&SecretTerms{Allow: []string{id}}, &Peer{Name: id, Role: Role_ROLE_HOST}, false},
	} {
		if got := c.terms.Admits(c.peer); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
