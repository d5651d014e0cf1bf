// Package http has a source that is posted to, a source that polls, a sink that calls a webhook,
// and one that replies to the first source's requests. No record can choose a request's host.
package http

import (
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/internal/web"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Definitions returns the two sources and the two sinks.
func Definitions() []connector.Definition {
	requests := &openRequests{}
	format := formatKey
	format.Implied = "What the body is"
	client := []connector.Key{
		topology.KeyToken, topology.KeyUsername, topology.KeyPassword, topology.KeyTLS, topology.KeyTimeout,
	}
	polled := topology.KeyURL("The `http://` or `https://` URL to poll", "http", "https")
	polled.Required, polled.Implied = false, "Required" // checkPoll has a better message

	return []connector.Definition{{
		Type: "http", Title: "http source that listens", When: "listen", Doc: "Takes records that are posted to it.",
		Keys: append(listenerKeys(), format),
		Abilities: func(s *connector.Settings) connector.Abilities {
			return connector.Abilities{Pinned: true, AwaitsReply: replies(s)}
		},
		Check: checkListener, NewReceiver: requests.newIngest,
	}, {
		Type: "http", Doc: "Polls a URL.", Schema: `{"required": ["url"]}`,
		Keys: append([]connector.Key{polled, {
			Name: "every", Type: connector.Duration, Field: func(s *connector.Settings) any { return &s.Every },
			Implied: "`1m`", Doc: "The time between polls",
		}, format, topology.KeyHeaders}, client...),
		Check: checkPoll, NewReceiver: newPoller,
	}, {
		Type: "http", Doc: "Sends records to a webhook.",
		Keys: append(webhookKeys(), client...), Check: checkWebhook,
		Abilities: func(*connector.Settings) connector.Abilities { return connector.Abilities{SecretPath: true} },
		NewSender: NewSink,
	}, {
		Type: "reply", Doc: "Answers the request that an http source with `reply: true` holds open.",
		Keys: []connector.Key{
			{Name: "status", Type: connector.Integer, Min: leastStatus, Max: mostStatus, Implied: "`200`", Doc: "Of the answer"},
			{Name: "status_from", Parse: topology.StoreField("status_from"), Doc: "The field that holds the status. For a record without it, `status` holds"},
			topology.KeyHeaders.Described("Of the answer. Their values may have `{field}`s").Templated(), topology.KeyPayload, topology.KeyBody, formatKey,
		},
		Abilities: func(*connector.Settings) connector.Abilities { return connector.Abilities{Pinned: true, Replies: true} },
		Check:     checkBody, NewSender: requests.newReplySink,
	}}
}

var formatKey = connector.Key{
	Name: "format", Choices: append(slices.Clone(topology.MessageFormats), topology.FormatForm), Field: topology.KeyFormat.Field,
	Doc: "Of the body: [as for a message](connectors.md#messages), or `form`",
}

var methods = []string{"POST", "PUT", "PATCH", "GET", "DELETE"}

func listenerKeys() []connector.Key {
	return []connector.Key{
		web.KeyListen("`:8080` is every interface. Port 0 is any, and `status` shows which. The source stays on the deploying daemon, or where `place` says", true),
		{
			Name: "path", Schema: `{"pattern": "^/[^?# ]*$"}`, Field: func(s *connector.Settings) any { return &s.Route },
			Doc: "The only one that it serves; by default, all",
		},
		{
			Name: "methods", Type: topology.Names, Implied: "`[POST, PUT]`; all with `reply`", Doc: "Which of `POST`, `PUT`, `PATCH`, `GET` and `DELETE` it takes",
			Parse: func(v topology.Value, s *connector.Settings) {
				s.SetOption("methods", strings.ToUpper(strings.Join(v.Names(), " ")))
			},
		},
		{Name: "reply", Type: connector.Boolean, Doc: "`true` holds each request open for a [`reply` sink](#an-endpoint-that-answers)"},
		topology.KeyToken.Described("Demanded as a bearer token, or as the password of any user"),
		{Name: "hmac_secret", Type: connector.Secret, Doc: "Demands that each body is [signed](#signed-webhooks) with this"},
		{
			Name: "hmac_header", Implied: "`" + defaultSignatureHeader + "`", Doc: "The header that has the signature",
			Unused: func(s *connector.Settings) string {
				if s.Option("hmac_secret") == "" {
					return "checks nothing without `hmac_secret:`; add that"
				}
				return ""
			},
		},
		topology.KeyTLS.Described("`cert` and `key` serve HTTPS. With `ca`, clients need a certificate from it"),
		topology.KeyTimeout.Described("For a request to arrive, and then for its commit or its reply: 30 s"),
	}
}

func replies(s *connector.Settings) bool { return s.Option("reply") == "true" }

func methodsOf(s *connector.Settings) []string {
	switch {
	case s.Option("methods") != "":
		return strings.Fields(s.Option("methods"))
	case replies(s) && s.Option("hmac_secret") == "":
		return methods
	}
	return methods[:2]
}

func webhookKeys() []connector.Key {
	return []connector.Key{
		topology.KeyURL("The `http://` or `https://` URL to send to. Its path and query may have `{field}`s", "http", "https").Templated(),
		{
			Name: "method", Choices: methods, Implied: "`POST`", Field: func(s *connector.Settings) any { return &s.Method },
			Doc: "`POST`, `PUT` or `PATCH`; or `GET` or `DELETE`, which have no body",
		},
		topology.KeyHeaders.Described("Of each request. Their values may have `{field}`s").Templated(),
		topology.KeyPayload, topology.KeyBody, formatKey,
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
	checkBody(s, complain)
	switch {
	case !mayHaveBody(s.Method) && (s.Format != topology.FormatJSON || s.Body != nil || s.Batch > 0):
		complain("method", "a %s request has no body; remove `body:`, `payload:`, `format:` and `batch:`, and put each {field} in the URL", s.Method)
	case s.Batch > 0 && !slices.Contains([]string{topology.FormatJSON, topology.FormatJSONL, topology.FormatLines}, s.Format):
		complain("batch", "a body in the format %s holds one record; remove `batch:`, or state `format:` as json, jsonl or lines", s.Format)
	}
}

func checkPoll(s *connector.Settings, complain connector.Complain) {
	if s.URL == "" {
		complain("", "the http source has neither `listen:`, to be posted to, nor `url:`, to poll; add one")
	}
}

func checkListener(s *connector.Settings, complain connector.Complain) {
	if s.Route != "" && (s.Route[0] != '/' || strings.ContainsAny(s.Route, "?# ")) {
		complain("path", "%s is not the path of a URL; write it like /events", connector.Quote(s.Route))
	}
	for _, method := range methodsOf(s) {
		if !slices.Contains(methods, method) && !strings.Contains(method, "${") {
			complain("methods", "%s is not one of %s", connector.Quote(method), strings.Join(methods, ", "))
		} else if !mayHaveBody(method) && s.Option("hmac_secret") != "" {
			complain("methods", "a signature covers only the body, and %s has none; remove it", method)
		}
	}
	web.CheckListen(s, complain)
}
