package http

import (
	"regexp"
	"slices"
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
		topology.KeyToken, topology.KeyUsername, topology.KeyPassword, topology.KeyTLS, topology.KeyTimeout,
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
		}, format, topology.KeyHeaders}, client...),
		Check: checkPoll, NewReceiver: NewSource,
	}, {
		Type: "http", Doc: "Sends records to a webhook.",
		Keys: append(webhookKeys(), client...), Check: checkWebhook,
		Abilities: func(*connector.Settings) connector.Abilities { return connector.Abilities{SecretPath: true} },
		NewSender: NewSink,
	}}
}

func webhookKeys() []connector.Key {
	format := topology.KeyFormat.Described("Of the body: [as for a message](connectors.md#messages), or `form`")
	format.Choices = append(slices.Clone(format.Choices), topology.FormatForm)
	return []connector.Key{
		topology.KeyURL("The `http://` or `https://` URL to send to. Its path and query may have `{field}`s", "http", "https").Templated(),
		{
			Name: "method", Choices: []string{"POST", "PUT", "PATCH", "GET", "DELETE"}, Implied: "`POST`", Field: func(s *connector.Settings) any { return &s.Method },
			Doc: "`POST`, `PUT` or `PATCH`; or `GET` or `DELETE`, which have no body",
		},
		topology.KeyHeaders.Described("Of each request. Their values may have `{field}`s").Templated(),
		topology.KeyPayload, topology.KeyBody, format,
		{
			Name: "batch", Type: connector.Integer, Min: 1, Max: topology.MaxBatch, Field: func(s *connector.Settings) any { return &s.Batch },
			Doc: "Sends up to so many waiting records at once, at most 1,000: as a JSON array, or as `jsonl` or `lines`",
		},
		{
			Name: "accept", Type: topology.Integers, Min: 300, Max: 499, Want: "HTTP statuses from 300 to 499, such as [302]",
			Field: func(s *connector.Settings) any { return &s.Accept },
			Doc:   "More statuses that confirm a request, from 300 to 499, such as `[302]`",
		},
	}
}

func checkWebhook(s *connector.Settings, complain connector.Complain) {
	topology.CheckURLTemplate(s, complain)
	for name, value := range s.Headers {
		if strings.EqualFold(name, "Host") && s.Template(topology.WithoutReferences(value)).Varies() {
			complain("headers."+name, "%v", errHostHeader)
		}
	}
	text := len(s.Body) > 0 && s.Body[0] == '"'
	switch {
	case !hasBody(s) && (s.Format != topology.FormatJSON || s.Body != nil || s.Batch > 0):
		complain("method", "a %s request has no body; remove `body:`, `payload:`, `format:` and `batch:`, and put each {field} in the URL", s.Method)
	case s.Batch > 0 && !slices.Contains([]string{topology.FormatJSON, topology.FormatJSONL, topology.FormatLines}, s.Format):
		complain("batch", "a body in the format %s holds one record; remove `batch:`, or state `format:` as json, jsonl or lines", s.Format)
	case text && s.Format == topology.FormatForm:
		complain("body", "a form is made of a structure; write it like {name: \"{field}\"}")
	case !text && s.Body != nil && s.Format == topology.FormatJSON && statedType(s) == formType:
		complain("body", "the body would be JSON, and its Content-Type says that it is a form; write `format: form` in place of the header")
	}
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
