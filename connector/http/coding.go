package http

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

const (
	codings    = "gzip, deflate"
	maxCodings = 2 // on one body; each takes memory that no meter counts
)

var errCoding = errors.New("its Content-Encoding must be one of " + codings)

// unpack returns a body without the codings that its header names.
func unpack(header http.Header, body io.Reader) (_ io.Reader, err error) {
	named := strings.ToLower(strings.Join(header.Values("Content-Encoding"), ","))
	applied := strings.FieldsFunc(named, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
	applied = slices.DeleteFunc(applied, func(coding string) bool { return coding == "identity" })
	for i, coding := range slices.Backward(applied) {
		switch {
		case i >= maxCodings:
			err = fmt.Errorf("%w, and at most %d", errCoding, maxCodings)
		case coding == "gzip" || coding == "x-gzip":
			body, err = gzip.NewReader(body)
		case coding == "deflate":
			body, err = inflate(body)
		default:
			err = fmt.Errorf("%w, and not %s", errCoding, record.Excerpt([]byte(coding)))
		}
		if err != nil {
			return nil, err
		}
	}
	return body, nil
}

// inflate reads deflate as HTTP defines it, in zlib's wrapper, or bare, as some send it.
func inflate(body io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(body)
	if head, err := buffered.Peek(2); err == nil && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
		return zlib.NewReader(buffered)
	}
	return flate.NewReader(buffered), nil
}
