package protobuf

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	// The files of google/protobuf, which any schema may import without a reference.
	_ "google.golang.org/protobuf/types/known/anypb"
	_ "google.golang.org/protobuf/types/known/durationpb"
	_ "google.golang.org/protobuf/types/known/emptypb"
	_ "google.golang.org/protobuf/types/known/fieldmaskpb"
	_ "google.golang.org/protobuf/types/known/structpb"
	_ "google.golang.org/protobuf/types/known/timestamppb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/replicant-cdc/replicant/internal/format/connect"
)

const metaFile = "confluent/meta.proto"

// Builtin holds, by file name, the files that Confluent's tools know without a reference.
// Only their names and numbers matter.
var Builtin = map[string]string{
	metaFile: `syntax = "proto3";
package confluent;

import "google/protobuf/descriptor.proto";

message Meta {
  string doc = 1;
  map<string, string> params = 2;
  repeated string tags = 3;
}

extend google.protobuf.FileOptions { Meta file_meta = 1088; }
extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }
`,
	logicalMessages[connect.DecimalName].file: messageFile("confluent.type", "Decimal", "bytes value", "uint32 precision", "int32 scale"),
	logicalMessages[connect.DateName].file:    messageFile("google.type", "Date", "int32 year", "int32 month", "int32 day"),
	logicalMessages[connect.TimeName].file:    messageFile("google.type", "TimeOfDay", "int32 hours", "int32 minutes", "int32 seconds", "int32 nanos"),
}

func messageFile(pkg, name string, fields ...string) string {
	return fmt.Sprintf("syntax = \"proto3\";\npackage %s;\n\n%s", pkg, messageText(name, fields...))
}

func messageText(name string, fields ...string) string {
	var text strings.Builder
	for i, field := range fields {
		fmt.Fprintf(&text, "  %s = %d;\n", field, i+1)
	}
	return fmt.Sprintf("message %s {\n%s}\n", name, &text)
}

// logicalMessages are the messages that stand for Connect's logical types.
var logicalMessages = map[string]struct {
	name    protoreflect.FullName
	file    string
	connect connect.Type
}{
	connect.DecimalName:   {"confluent.type.Decimal", "confluent/type/decimal.proto", connect.Bytes},
	connect.DateName:      {"google.type.Date", "google/type/date.proto", connect.Int32},
	connect.TimeName:      {"google.type.TimeOfDay", "google/type/timeofday.proto", connect.Int32},
	connect.TimestampName: {"google.protobuf.Timestamp", "google/protobuf/timestamp.proto", connect.Int64},
}

// wrappers are the messages of google/protobuf/wrappers.proto, in its order.
var wrappers = []struct{ name, scalar string }{
	{"DoubleValue", "double"}, {"FloatValue", "float"}, {"Int64Value", "int64"}, {"UInt64Value", "uint64"},
	{"Int32Value", "int32"}, {"UInt32Value", "uint32"}, {"BoolValue", "bool"}, {"StringValue", "string"}, {"BytesValue", "bytes"},
}

func isWrapper(m protoreflect.MessageDescriptor) bool {
	for _, w := range wrappers {
		if string(m.Name()) == w.name && m.FullName().Parent() == "google.protobuf" {
			return m.Fields().Len() == 1 && m.Fields().Get(0).Message() == nil && !m.Fields().Get(0).IsList()
		}
	}
	return false
}

// wrappersFile is the schema of a message that is no struct.
func wrappersFile() string {
	text := "syntax = \"proto3\";\npackage google.protobuf;\n\n"
	for _, w := range wrappers {
		text += messageText(w.name, w.scalar+" value")
	}
	return text
}
