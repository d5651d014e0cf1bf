// Package suggest finds what a misspelled name was meant to be.
package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const maxWord = 64 // bytes that are compared

// Nearest returns the known word that is most like word, and whether it is near
// enough to be a slip of the hand. known must not be empty.
func Nearest(word string, known []string) (nearest string, near bool) {
	fold := func(s string) string { return strings.ToLower(s[:min(len(s), maxWord)]) }
	word = fold(word)
	distance := func(to string) int { return levenshtein.ComputeDistance(word, fold(to)) }
	nearest = slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	return nearest, distance(nearest) <= max(2, len(word)/3)
}

// Remedy is what to tell a user whose word is not among those known.
func Remedy(word string, known []string) string {
	if len(known) == 0 {
		return "there are none"
	}
	nearest, near := Nearest(word, known)
	if near || len(known) > 30 {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Sprintf("the nearest is %q, out of: %s", nearest, strings.Join(known, ", "))
}
