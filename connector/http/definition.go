package http

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Definitions returns the source that is posted to, the source that polls, and the webhook sink.
func Definitions() []connector.Definition {
	format := topology.KeyFormat
	format.Implied = "What the body says it is"
	client := []connector.Key{
		topology.KeyHeaders, topology.KeyToken, topology.KeyUsername, topology.KeyPassword, topology.KeyTLS, topology.KeyTimeout,
	}
	polled := topology.KeyURL("The `http://` or `https://` URL to poll", "http", "https")
	polled.Required, polled.Implied = false, "Required" // checkPoll has a better message

	return []connector.Definition{{
		Type: "http", Title: "http source that listens", When: "listen", Doc: "Takes records that are posted to it.",
		Keys: []connector.Key{
			{
				Name: "listen", Required: true, Schema: `{"pattern": ":[0-9]{1,5}$|\\$\\{"}`, Field: func(s *connector.Settings) any { return &s.Listen },
				Doc: "`:8080` is every interface. Port 0 is any, and `status` shows which. The source stays on the deploying daemon, or where `place` says",
			},
			{
				Name: "path", Schema: `{"pattern": "^/[^?# ]*$"}`, Field: func(s *connector.Settings) any { return &s.Route },
				Doc: "The only one that it serves; by default, all. Scripts see `ctx.meta.path`",
			},
			topology.KeyToken.Described("Demanded as a bearer token, or as the password of any user"),
			topology.KeyTLS.Described("`cert` and `key` serve HTTPS. With `ca`, clients need a certificate from it"),
			topology.KeyTimeout, format,
		},
		Abilities: func(*connector.Settings) connector.Abilities { return connector.Abilities{Pinned: true} },
		Check:     checkListener, NewReceiver: NewSource,
	}, {
		Type: "http", Doc: "Polls a URL.", Schema: `{"required": ["url"]}`,
		Keys: append([]connector.Key{polled, {
			Name: "every", Type: connector.Duration, Field: func(s *connector.Settings) any { return &s.Every },
			Implied: "`1m`", Doc: "The time between polls",
		}, format}, client...),
		Check: checkPoll, NewReceiver: NewSource,
	}, {
		Type: "http", Doc: "Sends records to a webhook.",
		Keys: append([]connector.Key{topology.KeyURL("The `http://` or `https://` URL to send to", "http", "https"), {
			Name: "method", Choices: []string{"POST", "PUT", "PATCH"}, Implied: "`POST`", Field: func(s *connector.Settings) any { return &s.Method },
			Doc: "`POST`, `PUT` or `PATCH`",
		}, {
			Name: "batch", Type: connector.Integer, Min: 1, Max: topology.MaxBatch, Field: func(s *connector.Settings) any { return &s.Batch },
			Doc: "Sends JSON arrays of up to so many records, at most 1,000, of those that are waiting",
		}, {
			Name: "accept", Type: topology.Integers, Min: 300, Max: 499, Want: "HTTP statuses from 300 to 499, such as [302]",
			Field: func(s *connector.Settings) any { return &s.Accept },
			Doc:   "More statuses that confirm a request, from 300 to 499, such as `[302]`",
		}}, client...),
		Abilities: func(*connector.Settings) connector.Abilities { return connector.Abilities{SecretPath: true} },
		NewSender: NewSink,
	}}
}

func checkPoll(s *connector.Settings, complain connector.Complain) {
	if s.URL == "" {
		complain("", "the http source has neither `listen:`, to be posted to, nor `url:`, to poll; add one")
	}
}

func checkListener(s *connector.Settings, complain connector.Complain) {
	switch {
	case s.Route != "" && (s.Route[0] != '/' || strings.ContainsAny(s.Route, "?# ")):
		complain("path", "%s is not the path of a URL; write it like /events", connector.Quote(s.Route))
	case !strings.Contains(s.Listen, "${") && !isAddress(s.Listen):
		complain("listen", "%s is not an address to listen on; write it like 127.0.0.1:8080, or \":8080\" for every interface", connector.Quote(s.Listen))
	}
}

var addressSyntax = regexp.MustCompile(`^[^/\s]*:([0-9]{1,5})$`)

func isAddress(text string) bool {
	match := addressSyntax.FindStringSubmatch(text)
	if match == nil {
		return false
	}
	_, err := strconv.ParseUint(match[1], 10, 16)
	return err == nil
}
