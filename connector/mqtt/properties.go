package mqtt

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/eclipse/paho.golang/packets"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// properties are those that a broker passes on with a message, as a source shows them and a sink takes them.
type properties struct {
	ContentType     string          `json:"content_type"`
	ResponseTopic   string          `json:"response_topic"`
	CorrelationData []byte          `json:"correlation_data"`
	MessageExpiry   *uint32         `json:"message_expiry"`
	PayloadFormat   *byte           `json:"payload_format"`
	User            json.RawMessage `json:"user"` // a name that comes several times has an array
}

// appendMeta appends what is known of a message beside its topic, as members that follow others.
func appendMeta(dst []byte, p *packets.Publish) []byte {
	dst = strconv.AppendBool(append(dst, `,"retained":`...), p.Retain)
	from, start := p.Properties, len(dst)
	separator := `,"properties":{`
	member := func(name string) []byte {
		dst, separator = append(append(append(append(dst, separator...), '"'), name...), `":`...), ","
		return dst
	}
	if from.ContentType != "" {
		dst = record.AppendQuoted(member("content_type"), []byte(from.ContentType))
	}
	if from.ResponseTopic != "" {
		dst = record.AppendQuoted(member("response_topic"), []byte(from.ResponseTopic))
	}
	if len(from.CorrelationData) > 0 {
		dst = append(base64.StdEncoding.AppendEncode(append(member("correlation_data"), '"'), from.CorrelationData), '"')
	}
	if from.MessageExpiry != nil {
		dst = strconv.AppendUint(member("message_expiry"), uint64(*from.MessageExpiry), 10)
	}
	if from.PayloadFormat != nil {
		dst = strconv.AppendUint(member("payload_format"), uint64(*from.PayloadFormat), 10)
	}
	if len(from.User) > 0 {
		dst = appendUser(member("user"), from.User)
	}
	if len(dst) > start {
		dst = append(dst, '}')
	}
	return dst
}

func appendUser(dst []byte, all []packets.User) []byte {
	if len(all) == 1 { // as in each message of our own sink
		dst = record.AppendQuoted(append(dst, '{'), []byte(all[0].Key))
		return append(record.AppendQuoted(append(dst, ':'), []byte(all[0].Value)), '}')
	}
	byName := map[string][]string{}
	for _, u := range all {
		byName[u.Key] = append(byName[u.Key], u.Value)
	}
	return append(dst, connector.FormJSON(byName)...)
}

// parseProperties reverses appendMeta. It refuses what a broker would hang up on.
func parseProperties(object []byte) (*packets.Properties, error) {
	var given properties
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&given); err != nil {
		return nil, fmt.Errorf("they are not an object as a source shows them: %w", err)
	}
	p := &packets.Properties{
		ContentType: given.ContentType, ResponseTopic: given.ResponseTopic, CorrelationData: given.CorrelationData,
		MessageExpiry: given.MessageExpiry, PayloadFormat: given.PayloadFormat,
	}
	texts := []string{p.ContentType, p.ResponseTopic}
	for name, member := range record.Members(given.User) {
		values := [][]byte{member}
		if member[0] == '[' {
			values = slices.Collect(record.Elements(member))
		}
		for _, value := range values {
			u := packets.User{Key: template.Value(name).Text(), Value: template.Value(value).Text()}
			p.User, texts = append(p.User, u), append(texts, u.Key, u.Value)
		}
	}
	switch {
	case len(object) > connector.MaxMeta:
		return nil, fmt.Errorf("they have %d bytes, and the limit is %d", len(object), connector.MaxMeta)
	case len(given.User) > 0 && given.User[0] != '{' && given.User[0] != 'n':
		return nil, errors.New("`user` is not an object")
	case slices.ContainsFunc(texts, connector.HasControl):
		return nil, errors.New("one has a control character")
	case strings.ContainsAny(p.ResponseTopic, "+#"):
		return nil, errors.New("`response_topic` has a wildcard")
	case p.PayloadFormat != nil && *p.PayloadFormat > 1:
		return nil, errors.New("`payload_format` is neither 0 nor 1")
	}
	return p, nil
}

// decorate gives a packet the flag and the properties that its record has for it, if it has any, and the record's id.
func decorate(p *packets.Publish, spec *connector.Settings, item connector.Item) error {
	given := func(key string) template.Value {
		if spec.Option(key) == "" {
			return nil
		}
		value, _ := template.ParseField(spec.Option(key)).Value(item.Record) // most messages have none
		if string(value) == "null" {
			return nil
		}
		return value
	}
	p.Retain, p.Properties = spec.Retain, &packets.Properties{}
	if flag := given(keyRetainFrom); flag != nil {
		if p.Retain = string(flag) == "true"; !p.Retain && string(flag) != "false" {
			return connector.Rejected(fmt.Errorf("the field %s is neither true nor false", spec.Option(keyRetainFrom)))
		}
	}
	if object := given(keyPropertiesFrom); object != nil {
		var err error
		if p.Properties, err = parseProperties(object); err != nil {
			return connector.Rejected(fmt.Errorf("the properties in %s cannot be sent: %w", spec.Option(keyPropertiesFrom), err))
		}
	}
	if !slices.ContainsFunc(p.Properties.User, func(u packets.User) bool { return u.Key == "id" }) {
		p.Properties.User = append(p.Properties.User, packets.User{Key: "id", Value: item.ID})
	}
	return nil
}
