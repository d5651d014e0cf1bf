package nats

import (
	"slices"
	"strings"
)

func matchesAny(filters []string, subject string) bool {
	return slices.ContainsFunc(filters, func(filter string) bool { return matches(filter, subject) })
}

func matches(filter, subject string) bool {
	for {
		want, filters, moreWanted := strings.Cut(filter, ".")
		token, tokens, more := strings.Cut(subject, ".")
		switch {
		case want == ">":
			return true
		case want != "*" && want != token:
			return false
		case !more || !moreWanted:
			return more == moreWanted
		}
		filter, subject = filters, tokens
	}
}
