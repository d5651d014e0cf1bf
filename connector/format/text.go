package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var byteOrderMark = []byte("\ufeff")

// Text returns the text of raw as UTF-8, unpacked if it is gzip data. A
// byte-order mark wins over encoding, which is a WHATWG label or empty. verbatim
// says that the text is raw's own bytes, so that an offset in one is an offset
// in the other.
func Text(raw io.Reader, encoding string) (text io.Reader, verbatim bool, err error) {
	buffered := bufio.NewReader(raw)
	first, err := buffered.Peek(1) // no more, since a pipe may not have more yet
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	if err != nil {
		return bytes.NewReader(nil), true, nil
	}
	if first[0] == GzipMark[0] {
		if start, _ := buffered.Peek(len(GzipMark)); string(start) == GzipMark {
			text, _, err = decode(bufio.NewReader(Gunzip(buffered)), encoding)
			return text, false, err
		}
	}
	return decode(buffered, encoding)
}

// DecodedOffset turns an offset in the text that raw has with no encoding named
// into one in the text that it has with one.
func DecodedOffset(raw io.Reader, encoding string, offset int64) (int64, error) {
	if offset == 0 {
		return 0, nil
	}
	buffered := bufio.NewReader(raw)
	if start, _ := buffered.Peek(2); slices.Contains([]string{"\xef\xbb", "\xff\xfe", "\xfe\xff"}, string(start)) {
		return offset, nil // a byte-order mark wins
	}
	text, _, err := decode(bufio.NewReader(io.LimitReader(buffered, offset)), encoding)
	if err != nil {
		return 0, err
	}
	return io.Copy(io.Discard, text)
}

func decode(buffered *bufio.Reader, encoding string) (text io.Reader, verbatim bool, err error) {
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
	// The buffer gives the decoder room for a whole character.
	return bufio.NewReader(&decoding{raw: buffered, decoder: unicode.BOMOverride(decoder)}), false, nil
}

// A decoding is a transform.Reader that can go on after an error, as it must
// when a followed file has no more for now.
type decoding struct {
	raw     *bufio.Reader
	decoder transform.Transformer
	eof     bool
}

func (d *decoding) Read(p []byte) (int, error) {
	for {
		held, _ := d.raw.Peek(d.raw.Buffered())
		n, used, err := d.decoder.Transform(p, held, d.eof)
		_, _ = d.raw.Discard(used) // they are buffered
		switch {
		case n > 0:
			return n, nil
		case err != nil && (d.eof || !errors.Is(err, transform.ErrShortSrc)):
			return 0, err
		case d.eof:
			return 0, io.EOF
		}
		_, err = d.raw.Peek(d.raw.Buffered() + 1)
		if d.eof = errors.Is(err, io.EOF); err != nil && !d.eof {
			return 0, err
		}
	}
}

// isArchive knows gzip within gzip, bzip2, xz and zstd.
func isArchive(data []byte) bool {
	return slices.ContainsFunc([]string{GzipMark, "BZh91AY&SY", "\xfd7zXZ\x00", "\x28\xb5\x2f\xfd"}, func(mark string) bool {
		return bytes.HasPrefix(data, []byte(mark))
	})
}

// notText says why data is not text and what to do, or returns "" if it is.
// A NUL counts only where the start of the input is in question.
func notText(data []byte, atStart bool) string {
	switch {
	case atStart && isArchive(data):
		return "this is an archive, not text; unpack it first, since only gzip is read"
	case atStart && (bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0"))):
		return "this is a zip archive or a spreadsheet, not text; unpack it, or save it as CSV"
	case atStart && bytes.IndexByte(data, 0) >= 0:
		return "the text holds NUL bytes; if it is UTF-16 without a byte-order mark, set `encoding: utf-16le` or `utf-16be`"
	case !utf8.Valid(data):
		return "the text is not UTF-8; name its encoding on the source, such as `encoding: windows-1252`"
	}
	return ""
}
