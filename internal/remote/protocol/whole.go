package protocol

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"ringsync/internal/model/text"
	"ringsync/internal/remote/wire"
)

// Tasks and reports cross whole, as CBOR, so a new field needs no work here.
// Names are bytes and not always UTF-8, so every string is a byte string.

// encodeWhole sorts the fields, so that reports which are alike compress well.
func encodeWhole(value any) ([]byte, error) {
	mode, err := cbor.EncOptions{String: cbor.StringToByteString, Time: cbor.TimeRFC3339, Sort: cbor.SortBytewiseLexical}.EncMode()
	if err != nil {
		return nil, err
	}
	return mode.Marshal(withoutZeros(reflect.ValueOf(value)))
}

func decodeWhole(data []byte, into any) error {
	mode, err := cbor.DecOptions{
		MaxNestedLevels: 16, MaxArrayElements: wire.MaxItems, MaxMapPairs: wire.MaxItems,
		DupMapKey: cbor.DupMapKeyEnforcedAPF, IndefLength: cbor.IndefLengthForbidden, TagsMd: cbor.TagsForbidden,
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField, FieldNameMatching: cbor.FieldNameMatchingCaseSensitive,
		ByteStringToString: cbor.ByteStringToStringAllowed, FieldNameByteString: cbor.FieldNameByteStringAllowed, ByteStringToTime: cbor.ByteStringToTimeAllowed,
	}.DecMode()
	if err == nil {
		err = mode.Unmarshal(data, into)
	}
	if _, isUnknown := errors.AsType[*cbor.UnknownFieldError](err); isUnknown { // which has only its position
		return unknownField(findUnknown(mode, data, reflect.TypeOf(into)))
	}
	return err
}

// unknownField is the name of one that a later release has added.
type unknownField string

func (name unknownField) Error() string {
	return "it has the field " + text.Quote(string(name)) + ", which this release lacks"
}

// codeWhole is a field that holds any plain value.
func codeWhole[T any](c *wire.Codec, value *T) {
	if err := tryWhole(c, value); err != nil {
		c.Require(false, text.Error(err))
	}
}

func tryWhole[T any](c *wire.Codec, value *T) error {
	var encoded string
	if !c.IsReading() {
		data, err := encodeWhole(value)
		if err != nil {
			panic(err) // the type is not plain data, which a test finds
		}
		encoded = string(data)
	}
	if c.String(&encoded); !c.IsReading() || c.Err() != nil {
		return nil
	}
	return decodeWhole([]byte(encoded), value)
}

// withoutZeros turns each struct into a map of the fields that are set. That keeps a message short.
func withoutZeros(v reflect.Value) any {
	switch v = reflect.Indirect(v); {
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = withoutZeros(v.Index(i))
		}
		return items
	case v.Kind() == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]():
		fields := map[string]any{}
		addSetFields(fields, v)
		return fields
	}
	return v.Interface()
}

func addSetFields(to map[string]any, v reflect.Value) {
	for i := range v.NumField() {
		if v.Field(i).IsZero() {
			continue
		}
		switch field := v.Type().Field(i); {
		case !crosses(field):
		case field.Anonymous:
			addSetFields(to, v.Field(i))
		default:
			to[field.Name] = withoutZeros(v.Field(i))
		}
	}
}

func crosses(field reflect.StructField) bool {
	return field.IsExported() && field.Tag.Get("cbor") != "-" && field.Type.Kind() != reflect.Func
}

// findUnknown returns the name of a field that data has and the type lacks, such as "Write.NoFlush".
func findUnknown(mode cbor.DecMode, data []byte, t reflect.Type) string {
	var items []cbor.RawMessage
	var fields map[string]cbor.RawMessage
	switch t.Kind() {
	case reflect.Pointer:
		return findUnknown(mode, data, t.Elem())
	case reflect.Slice:
		_ = mode.Unmarshal(data, &items)
	case reflect.Struct:
		_ = mode.Unmarshal(data, &fields)
	}
	for _, item := range items {
		if name := findUnknown(mode, item, t.Elem()); name != "" {
			return name
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field, known := t.FieldByName(name)
		if !known || !crosses(field) {
			return name
		}
		if inner := findUnknown(mode, fields[name], field.Type); inner != "" {
			return name + "." + inner
		}
	}
	return ""
}
