package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var byteOrderMark = []byte("\ufeff")

// Text returns the text of raw as UTF-8. A byte-order mark wins over encoding,
// which is a WHATWG label or empty. verbatim says that the text is raw's own
// bytes, so that an offset in one is an offset in the other.
func Text(raw io.Reader, encoding string) (text io.Reader, verbatim bool, err error) {
	buffered := bufio.NewReader(raw)
	first, err := buffered.Peek(1)
	var decoder transform.Transformer = transform.Nop
	switch {
	case errors.Is(err, io.EOF):
		return bytes.NewReader(nil), true, nil
	case err != nil:
		return nil, false, err
	case encoding != "":
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return nil, false, fmt.Errorf("encoding %q: %w", encoding, err)
		}
		decoder = named.NewDecoder()
	case first[0] < byteOrderMark[0]: // every mark starts at or above this
		return buffered, true, nil
	}
	return transform.NewReader(buffered, unicode.BOMOverride(decoder)), false, nil
}

// notText says why data is not text and what to do, or returns "" if it is.
// A NUL counts only where the start of the input is in question.
func notText(data []byte, atStart bool) string {
	switch {
	case atStart && bytes.HasPrefix(data, []byte("\x1f\x8b")):
		return "this is a gzip archive, not text; unpack it first"
	case atStart && bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return "this is a zip archive or a spreadsheet, not text; unpack it, or save it as CSV"
	case atStart && bytes.IndexByte(data, 0) >= 0:
		return "the text holds NUL bytes; if it is UTF-16 without a byte-order mark, set `encoding: utf-16le` or `utf-16be`"
	case !utf8.Valid(data):
		return "the text is not UTF-8; name its encoding on the source, such as `encoding: windows-1252`"
	}
	return ""
}
