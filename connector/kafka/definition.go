// Package kafka reads and writes topics of Apache Kafka, and of brokers that speak its protocol.
//
// The source joins no consumer group: its offsets are committed in the ledger, with its records.
// The sink writes its records and its progress in one transaction.
package kafka

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/kafka/internal/schema"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Definitions returns the Kafka source and sink.
func Definitions() []connector.Definition {
	topics := func(s *connector.Settings) any { return &s.Topics }
	headers := topology.KeyHeaders.Described("The headers of each message, whose values may hold `{field}`")
	headers.Template = true
	format := topology.KeyFormat.Described("[What a message holds](connectors.md#messages), or `avro` or `protobuf`, which `schema` and `registry` imply")
	format.Choices = append(slices.Clone(topology.MessageFormats), schema.Avro, schema.Protobuf)
	brokers := connector.Key{
		Name: "brokers", Type: topology.Texts, Required: true, Doc: "One `HOST:PORT` or a list, from which it learns of the others",
		Parse: func(v topology.Value, s *connector.Settings) { s.SetOption("brokers", strings.Join(v.Texts(), ",")) },
	}
	shared := []connector.Key{format, {
		Name: "schema", Parse: parseSchema, Doc: "An `.avsc` or a `.proto` file. It travels with the topology",
	}, {
		Name: "message", Implied: "The first", Doc: "Which message of a Protobuf schema it is",
	}, {
		Name: "registry", Type: connector.Secret, Doc: "The URL of a schema registry",
	}, {
		Name: "registry_username", Doc: "Or put it and the password in that URL",
	}, {
		Name: "registry_password", Type: connector.Secret, Doc: "Goes with `registry_username`",
	}, {
		Name: "tls", Type: topology.Custom, Parse: parseTLS, Schema: `{"anyOf": [{"type": "boolean"}, {"$ref": "#/$defs/tls"}]}`,
		Doc: "`true`, or [`{ca, cert, key}`](connectors.md#common-keys). A broker written as `SSL://…` or `SASL_SSL://…` implies it",
	}, topology.KeyUsername.Described("Logs in by SASL"), topology.KeyPassword, {
		Name: "sasl", Choices: mechanisms, Implied: "The first that the broker has", Doc: "`scram-sha-512`, `scram-sha-256` or `plain`",
	}, topology.KeyTimeout}

	return []connector.Definition{{
		Type: "kafka", Doc: "Reads topics of Kafka.",
		Keys: append([]connector.Key{brokers, {
			Name: "topic", Type: topology.Texts, Required: true, Field: topics, Doc: "One or a list",
		}, connector.KeyStart("In each topic")}, shared...),
		Check: checkSource, NewReceiver: NewSource, Abilities: func(*connector.Settings) connector.Abilities { return connector.Abilities{Divisible: true} },
	}, {
		Type: "kafka", Doc: "Writes to topics of Kafka.",
		Keys: append([]connector.Key{brokers, {
			Name: "topic", Type: topology.Texts, Template: true, Implied: "Or `topic_from`", Field: topics, Schema: `{"maxItems": 1}`,
			Doc: "Where to write; `{field}` is taken from the record",
		}, {
			Name: "key", Parse: func(v topology.Value, s *connector.Settings) { s.SetOption("key", v.Field()) },
			Doc: "The field whose text is the message's key, such as `id` or `META('key')`. It picks the partition as Java's client does",
		}, headers, {
			Name: "transactions", Type: connector.Boolean, Implied: "`true`", Doc: "`false` is for a broker that has none, and writes at least once",
		}, topology.KeyTopicFrom, topology.KeyPayload, topology.KeyBody}, shared...),
		Check: checkSink, Schema: topicRule.SinkSchema(), NewSender: NewSink,
	}}
}

var topicRule = connector.TopicRule{
	Key: "topic", Syntax: regexp.MustCompile(`^[\w.-]+$`), Advice: "a Kafka topic, which has only letters, digits, dots, _ and -",
}

func parseTLS(v topology.Value, s *connector.Settings) {
	if !v.IsBoolean() {
		s.TLS = v.TLS()
	}
	if !v.IsBoolean() || v.Boolean() {
		s.SetOption("tls", "true")
	}
}

func parseSchema(v topology.Value, s *connector.Settings) {
	folder, main := filepath.Split(v.Path())
	files, err := schema.Load(main, func(name string) (string, error) { return v.Include(folder, name) })
	if err != nil {
		v.Report(err)
		return
	}
	s.SetOption("schema", files.String())
}

func checkSource(s *connector.Settings, complain connector.Complain) {
	topicRule.CheckFilters(s, complain)
	connector.CheckStart(s, complain)
	checkShared(s, complain)
	if s.Option("registry") != "" && (s.Option("schema") != "" || s.Option("message") != "") {
		complain("registry", "with `registry:` each message names its own schema; remove `schema:` and `message:`")
	}
}

func checkSink(s *connector.Settings, complain connector.Complain) {
	topicRule.CheckTemplate(s, complain)
	checkShared(s, complain)
}

func checkShared(s *connector.Settings, complain connector.Complain) {
	if text := s.Option("brokers"); text != "" && !strings.Contains(text, "${") {
		if _, _, err := seeds(text); err != nil {
			complain("brokers", "%v", err)
		}
	}
	for key, needs := range map[string]string{"registry_username": "registry", "registry_password": "registry_username"} {
		if s.Option(key) != "" && s.Option(needs) == "" {
			complain(key, "`%s:` needs `%s:`; add that, or remove it", key, needs)
		}
	}
	if (s.Username == "") != (s.Password == "") || s.Option("sasl") != "" && s.Username == "" {
		complain("", "SASL needs both `username:` and `password:`; add what is missing")
	}
	if err := checkSchema(s); err != nil {
		complain("", "%v", err)
	}
}

func checkSchema(s *connector.Settings) error {
	files, err := filesOf(s)
	needsOne, registry := s.Format == schema.Avro || s.Format == schema.Protobuf, s.Option("registry") != ""
	switch {
	case err != nil:
		return err
	case files == nil && !registry && (needsOne || s.Option("message") != ""):
		return errors.New("Avro and Protobuf need a schema; add `schema:` with its file, or `registry:` with a URL") //nolint:staticcheck // a name
	case files == nil:
		return nil
	case needsOne && s.Format != files.Format():
		return errors.New("`format:` is " + s.Format + ", and the schema is for " + files.Format() + "; remove `format:`")
	case files.Format() == schema.Avro && s.Option("message") != "":
		return errors.New("`message:` is for Protobuf; remove it")
	case strings.Contains(s.Option("message"), "${"):
		return nil
	}
	_, err = files.Codec(s.Option("message"), time.UTC)
	return err
}
