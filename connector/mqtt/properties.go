package mqtt

import (
	"bytes"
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
	ContentType     string          `json:"content_type,omitempty"`
	ResponseTopic   string          `json:"response_topic,omitempty"`
	CorrelationData []byte          `json:"correlation_data,omitempty"`
	MessageExpiry   *uint32         `json:"message_expiry,omitempty"`
	PayloadFormat   *byte           `json:"payload_format,omitempty"`
	User            json.RawMessage `json:"user,omitempty"` // a name that comes several times has an array
}

// appendMeta appends what is known of a message beside its topic, as members that follow others.
func appendMeta(dst []byte, p *packets.Publish) []byte {
	dst = strconv.AppendBool(append(dst, `,"retained":`...), p.Retain)
	from := p.Properties
	shown := properties{from.ContentType, from.ResponseTopic, from.CorrelationData, from.MessageExpiry, from.PayloadFormat, nil}
	if len(from.User) > 0 {
		user := map[string][]string{}
		for _, u := range from.User {
			user[u.Key] = append(user[u.Key], u.Value)
		}
		shown.User = connector.FormJSON(user)
	}
	if object, _ := json.Marshal(shown); len(object) > len("{}") { // which cannot fail
		dst = append(append(dst, `,"properties":`...), object...)
	}
	return dst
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
