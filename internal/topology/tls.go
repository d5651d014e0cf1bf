package topology

import (
	"regexp"
	"strings"
)

func tlsKeys(t *TLS, file string) setters {
	return setters{
		"ca":   func(v value) { t.CA = v.certificates(file) },
		"cert": func(v value) { t.Cert = v.certificates(file) },
		"key": func(v value) {
			if t.Key = v.secret(); !isReference(t.Key) && !strings.HasPrefix(t.Key, "-----BEGIN ") {
				v.report.add(v.Line, "a key's file must not travel with the topology; write its PEM text here, or give that to `wlsp2p secret set NAME` and write \"${NAME}\"")
			}
		},
	}
}

var certificate = regexp.MustCompile(`-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----`)

// certificates returns a reference as it is, or else the certificates in the file
// that v names, without any key that lies beside them.
func (v value) certificates(file string) string {
	if text := v.text(); text == "" || isReference(text) {
		return text
	}
	data, err := readStart(resolve(v, file), maxFileSize)
	found := certificate.FindAllString(string(data), -1)
	if err != nil {
		v.report.add(v.Line, "cannot read %s: %v; paths are relative to this file", quote(v.Value), cause(err))
	} else if found == nil {
		v.report.add(v.Line, "%s holds no certificate; name a PEM file", quote(v.Value))
	}
	pem := strings.Join(found, "\n")
	if v.report.certificates != nil {
		v.report.certificates[resolve(v, file)] = pem
	}
	return pem
}
