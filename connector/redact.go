package connector

import (
	"regexp"
	"slices"
	"strings"
)

// Secrets takes a connector's secrets out of texts. The zero one has none.
type Secrets struct {
	shown     map[string]string // by spelling
	spellings []string          // longest first
}

// Redact returns text with ${NAME} for each variable's value, and *** for any other secret.
// A secret that could be a mere word or number is replaced only where it stands alone, so
// that the user "me" leaves "malformed" as it is.
func (s Secrets) Redact(text string) string {
	present := slices.DeleteFunc(slices.Clone(s.spellings), func(secret string) bool { return !strings.Contains(text, secret) })
	if len(present) == 0 {
		return text
	}
	var b strings.Builder
	for at := 0; at < len(text); {
		i := slices.IndexFunc(present, func(secret string) bool {
			return strings.HasPrefix(text[at:], secret) && (!wordlike(secret) || !inWord(text, at) && !inWord(text, at+len(secret)))
		})
		if i < 0 {
			b.WriteByte(text[at])
			at++
		} else {
			b.WriteString(s.shown[present[i]])
			at += len(present[i])
		}
	}
	return b.String()
}

var word = regexp.MustCompile(`^(?s:.{0,5}|/?\pL{0,11})$`)

// wordlike reports whether a secret might be in a text by chance.
func wordlike(secret string) bool { return word.MatchString(secret) }

// inWord reports whether a word goes on across a place in text. One such as 127.0.0.1 or
// time-out has marks in it, with a letter or a digit on either side.
func inWord(text string, at int) bool {
	letter := func(i int) bool {
		return 0 <= i && i < len(text) && (text[i] >= 0x80 || '0' <= text[i] && text[i] <= '9' || 'a' <= text[i]|0x20 && text[i]|0x20 <= 'z')
	}
	part := func(i int) bool {
		return letter(i) || letter(i-1) && letter(i+1) && strings.IndexByte(".-_'", text[i]) >= 0
	}
	return part(at-1) && part(at)
}
