package schema

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

const (
	maxCached     = 256 // schemas
	maxReferences = 100 // of one schema, in all
	mainFile      = "registered.proto"
)

// A Registry is a client of Confluent's schema registry, or of one like it. Its messages begin with their schema's id.
//
// An error that is Rejected is the fault of one message. Any other may pass.
type Registry struct {
	client   *sr.Client
	zone     *time.Location
	byID     *lru.Cache[int, *registered]
	subjects *lru.Cache[string, Codec]
	header   sr.ConfluentHeader
}

// A registered schema is a Protobuf file, or else has a codec.
type registered struct {
	codec Codec
	file  protoreflect.FileDescriptor
}

// NewRegistry returns a Registry that has asked nothing yet.
func NewRegistry(zone *time.Location, options ...sr.ClientOpt) (*Registry, error) {
	client, err := sr.NewClient(options...)
	r := &Registry{client: client, zone: zone}
	r.byID, _ = lru.New[int, *registered](maxCached) // which fails only for no size
	r.subjects, _ = lru.New[string, Codec](maxCached)
	return r, err
}

// Decode appends the JSON of a message.
func (r *Registry) Decode(ctx context.Context, dst, message []byte) ([]byte, error) {
	id, message, err := r.header.DecodeID(message)
	if err != nil {
		return nil, connector.Rejected(errors.New("it does not begin with the id of a schema"))
	}
	s, ok := r.byID.Get(id)
	if !ok {
		text, err := r.client.SchemaByID(ctx, id)
		if e, ok := errors.AsType[*sr.ResponseError](err); ok && e.StatusCode == http.StatusNotFound && e.ErrorCode == sr.ErrSchemaNotFound.Code {
			return nil, connector.Rejected(fmt.Errorf("the registry has no schema %d", id))
		} else if err != nil {
			return nil, unreachable(err)
		}
		if s, err = r.compile(ctx, text); err != nil {
			return nil, err
		}
		r.byID.Add(id, s)
	}
	codec := s.codec
	if s.file != nil {
		var index []int
		if index, message, err = r.header.DecodeIndex(message, record.MaxDepth); err == nil {
			codec, err = indexed(s.file, index)
		}
	}
	if err == nil {
		dst, err = codec.Decode(dst, message)
	}
	if err != nil {
		return nil, connector.Rejected(err)
	}
	return dst, nil
}

func unreachable(err error) error { return fmt.Errorf("the schema registry: %w", err) }

// Encoder returns the codec for a subject, whose Encode writes the header too. It registers the
// files, or if there are none, takes the subject's latest schema.
func (r *Registry) Encoder(ctx context.Context, subject string, files *Files, message string) (Codec, error) {
	if codec, ok := r.subjects.Get(subject); ok {
		return codec, nil
	}
	var (
		version sr.SubjectSchema
		err     error
	)
	if files == nil {
		version, err = r.client.SchemaByVersion(ctx, subject, -1)
	} else {
		version, err = r.register(ctx, subject, *files)
	}
	if err != nil {
		return nil, unreachable(fmt.Errorf("the subject %s: %w", subject, err))
	}
	s, err := r.compile(ctx, version.Schema)
	if err != nil {
		return nil, connector.Fatal(errors.New(err.Error())) // no record is at fault
	}
	codec, index := framed{Codec: s.codec}, []int(nil)
	if s.file != nil {
		m, err := named(s.file, message)
		if err != nil {
			return nil, connector.Fatal(err)
		}
		codec.Codec, index = m, m.index()
	}
	codec.header, _ = r.header.AppendEncode(nil, version.ID, index) // which cannot fail
	r.subjects.Add(subject, codec)
	return codec, nil
}

// register gives each import a subject of its own name, as Confluent's serializers do. It first looks
// the schema up, which needs no right to write.
func (r *Registry) register(ctx context.Context, subject string, files Files) (sr.SubjectSchema, error) {
	s := sr.Schema{Schema: files.Texts[files.Main], Type: sr.TypeAvro}
	if files.Format() == Protobuf {
		s.Type = sr.TypeProtobuf
		file, err := compile(files.Main, files.read)
		for i := 0; err == nil && i < file.Imports().Len(); i++ {
			if name := file.Imports().Get(i).Path(); files.Texts[name] != "" {
				var imported sr.SubjectSchema
				imported, err = r.register(ctx, name, Files{name, files.Texts})
				s.References = append(s.References, sr.SchemaReference{Name: name, Subject: name, Version: imported.Version})
			}
		}
		if err != nil {
			return sr.SubjectSchema{}, err
		}
	}
	if found, err := r.client.LookupSchema(ctx, subject, s); err == nil {
		return found, nil
	}
	return r.client.CreateSchema(ctx, subject, s)
}

func (r *Registry) compile(ctx context.Context, s sr.Schema) (compiled *registered, err error) {
	files, order := Files{Texts: map[string]string{mainFile: s.Schema}}, []string(nil)
	if err := r.gather(ctx, s, files.Texts, &order); err != nil {
		return nil, err
	}
	switch compiled = (&registered{codec: plain{}}); s.Type {
	case sr.TypeAvro:
		compiled.codec, err = newAvro(r.zone, append(order, s.Schema)...)
	case sr.TypeProtobuf:
		compiled.file, err = compile(mainFile, files.read)
	default:
	}
	if err != nil {
		return nil, connector.Rejected(fmt.Errorf("its schema in the registry cannot be read: %w", err))
	}
	return compiled, nil
}

// gather fetches what a schema refers to: by name, and in order, each after those that it needs.
func (r *Registry) gather(ctx context.Context, s sr.Schema, texts map[string]string, order *[]string) error {
	for _, ref := range s.References {
		if _, have := texts[ref.Name]; have {
			continue
		} else if len(texts) > maxReferences {
			return connector.Rejected(fmt.Errorf("its schema refers to more than the limit of %d others", maxReferences))
		}
		other, err := r.client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), ref.Subject, ref.Version)
		if err != nil {
			return unreachable(err)
		}
		texts[ref.Name] = other.Schema.Schema
		if err := r.gather(ctx, other.Schema, texts, order); err != nil {
			return err
		}
		*order = append(*order, other.Schema.Schema)
	}
	return nil
}

// framed writes a header before each message.
type framed struct {
	Codec
	header []byte
}

func (f framed) Encode(dst, value []byte) ([]byte, error) {
	return f.Codec.Encode(slices.Concat(dst, f.header), value)
}

// plain is for a JSON Schema, whose messages are JSON already. It does not check them against it.
type plain struct{}

func (plain) Decode(dst, message []byte) ([]byte, error) { return append(dst, message...), nil }
func (plain) Encode(dst, value []byte) ([]byte, error)   { return append(dst, value...), nil }
