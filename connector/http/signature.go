package http

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // as an HMAC it is sound, and some senders have nothing else
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"regexp"
)

const defaultSignatureHeader = "X-Hub-Signature-256"

// A signature is how a sender proves that it knows a secret: with an HMAC of the body, in a header.
type signature struct{ secret, header string }

var (
	errSignature = errors.New("the signature is wrong")

	hashes        = map[int]func() hash.Hash{sha1.Size: sha1.New, sha256.Size: sha256.New, sha512.Size: sha512.New}
	hashAtTheHead = regexp.MustCompile(`^(?i:sha\d+)=`)
)

// guard returns a request's body, which ends with errSignature in place of io.EOF unless it is the one that was signed.
func (s signature) guard(r *http.Request) (io.Reader, error) {
	if s.secret == "" {
		return r.Body, nil
	}
	text := hashAtTheHead.ReplaceAllString(r.Header.Get(s.header), "")
	claimed, err := hex.DecodeString(text)
	if err != nil {
		claimed, err = base64.StdEncoding.DecodeString(text)
	}
	if err != nil || hashes[len(claimed)] == nil {
		return nil, fmt.Errorf("%w: the header %s must have the body's HMAC, in hex or base64", errSignature, s.header)
	}
	return signedBody{r.Body, hmac.New(hashes[len(claimed)], []byte(s.secret)), claimed}, nil
}

type signedBody struct {
	body    io.Reader
	mac     hash.Hash
	claimed []byte
}

func (b signedBody) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	if b.mac.Write(p[:n]); errors.Is(err, io.EOF) && !hmac.Equal(b.mac.Sum(nil), b.claimed) {
		err = errSignature
	}
	return n, err
}
