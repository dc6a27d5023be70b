package protobuf

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/replicant-cdc/replicant/internal/format/connect"
)

// Schema is a .proto file with its imports.
type Schema struct {
	file protoreflect.FileDescriptor
	// roots holds a *node for each protoreflect.MessageDescriptor that a message was decoded with.
	roots sync.Map
}

// Parse reads a file. Options stay uninterpreted, because the converter's files are not ones that
// protoc accepts: they use confluent.field_meta without importing it, and some have defaults in proto3.
func Parse(text string, references []connect.Reference) (*Schema, error) {
	l := linker{texts: map[string]string{}}
	for _, r := range references {
		l.texts[r.Name] = r.Text
	}
	file, err := l.link("schema.proto", text)
	if err != nil {
		return nil, err
	}
	if file.Messages().Len() == 0 {
		return nil, errors.New("the schema has no message")
	}
	return &Schema{file: file}, nil
}

type linker struct {
	// texts holds the references that are not yet linked. Taking them out ends a cycle.
	texts map[string]string
	files protoregistry.Files
}

func (l *linker) link(name, text string) (protoreflect.FileDescriptor, error) {
	if isTooDeep(text) {
		return nil, fmt.Errorf("%s nests too deeply", name)
	}
	problems := reporter.NewHandler(nil)
	syntax, err := parser.Parse(name, strings.NewReader(text), problems)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(syntax, false, problems)
	if err != nil {
		return nil, err
	}
	for _, path := range parsed.FileDescriptorProto().GetDependency() {
		if err := l.load(path); err != nil {
			return nil, err
		}
	}
	return protodesc.NewFile(parsed.FileDescriptorProto(), &l.files)
}

func (l *linker) load(path string) error {
	if _, err := l.files.FindFileByPath(path); err == nil {
		return nil
	}
	file, err := protoregistry.GlobalFiles.FindFileByPath(path)
	text, referenced := l.texts[path]
	delete(l.texts, path)
	switch {
	case Builtin[path] != "": // whatever a reference says, we rely on the numbers in these
		file, err = l.link(path, Builtin[path])
	case err == nil && strings.HasPrefix(path, "google/protobuf/"):
	case referenced:
		file, err = l.link(path, text)
	default:
		err = fmt.Errorf("the import %q is not among the schema's references, or imports itself", path)
	}
	if err != nil {
		return err
	}
	return l.files.RegisterFile(file)
}

// isTooDeep protects the parser, which recurses on the values of options.
func isTooDeep(text string) bool {
	const maxDepth = 1000
	depth, inside := 0, byte(0)
	for i := 0; i < len(text) && depth <= maxDepth; i++ {
		switch b := text[i]; {
		case b == '\n', b == inside:
			inside = 0
		case inside != 0 && b == '\\':
			i++
		case inside != 0:
		case b == '"', b == '\'':
			inside = b
		case b == '{', b == '[', b == '<':
			depth++
		case b == '}', b == ']', b == '>':
			depth = max(depth-1, 0)
		}
	}
	return depth > maxDepth
}

var metaMessage = sync.OnceValues(func() (protoreflect.MessageDescriptor, error) {
	s, err := Parse(Builtin[metaFile], nil)
	if err != nil {
		return nil, err
	}
	return s.file.Messages().Get(0), nil
})

// params returns those of a field's confluent.field_meta option.
func params(f protoreflect.FieldDescriptor) (map[string]string, error) {
	meta, err := metaMessage()
	if err != nil {
		return nil, err
	}
	found := map[string]string{}
	options, _ := f.Options().(*descriptorpb.FieldOptions)
	for _, option := range options.GetUninterpretedOption() {
		if name := option.GetName(); len(name) != 1 || strings.TrimPrefix(name[0].GetNamePart(), ".") != "confluent.field_meta" {
			continue
		}
		value := dynamicpb.NewMessage(meta)
		if err := (prototext.UnmarshalOptions{DiscardUnknown: true}).Unmarshal([]byte(option.GetAggregateValue()), value); err != nil {
			return nil, fmt.Errorf("the options of %s: %w", f.FullName(), err)
		}
		for k, v := range value.Get(meta.Fields().ByName("params")).Map().Range {
			found[k.String()] = v.String()
		}
	}
	return found, nil
}
