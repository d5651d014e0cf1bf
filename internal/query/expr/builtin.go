// The table of built-in functions.

package expr

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/portable"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

var functions map[string]function

// init fills functions, some of which compile their arguments and so refer to it.
func init() { functions = builtins() }

func builtins() map[string]function {
	return map[string]function{
		"COALESCE": {fewest: 1, most: many, compile: coalesce},
		"NULLIF":   {fewest: 2, most: 2, body: nullIf},
		"IF":       {fewest: 3, most: 3, compile: choose},
		"TRY":      {fewest: 1, most: 1, compile: try},
		"TYPEOF":   {fewest: 1, most: 1, body: typeOf},
		"META":     {fewest: 1, most: 1, prepare: meta},
		"SUM":      {fewest: 1, most: many, numbers: 1, body: across(sum)},
		"AVG":      {fewest: 1, most: many, numbers: 1, body: across(mean)},
		"MIN":      {fewest: 1, most: many, body: across(least)},
		"MAX":      {fewest: 1, most: many, body: across(greatest)},
		"LEAST":    {fewest: 1, most: many, body: across(least)},
		"GREATEST": {fewest: 1, most: many, body: across(greatest)},

		"JSON_ARRAY":  {most: many, body: jsonArray},
		"JSON_OBJECT": {most: many, prepare: jsonObject},
		"TO_JSON":     {fewest: 1, most: 1, body: strict(toJSON)},
		"FROM_JSON":   {fewest: 1, most: 1, body: strict(fromJSON)},

		"JSON_KEYS":        ofMembers(memberName),
		"JSON_VALUES":      ofMembers(memberValue),
		"JSON_ENTRIES":     ofMembers(memberEntry),
		"JSON_REMOVE":      {fewest: 2, most: many, body: jsonRemove},
		"JSON_MERGE_PATCH": {fewest: 2, most: many, body: jsonMergePatch},
		"ARRAY_CONTAINS":   ofArray(1, arrayContains),
		"ARRAY_POSITION":   ofArray(1, arrayPosition),
		"ARRAY_SLICE":      ofArray(2, arraySlice),
		"ARRAY_APPEND":     ofArray(1, arrayAppend),
		"ARRAY_CONCAT":     {fewest: 2, most: many, compile: arrayConcat},
		"ARRAY_REVERSE":    ofArray(0, arrayReverse),
		"ARRAY_SORT":       ofArray(0, arraySort),
		"ARRAY_DISTINCT":   ofArray(0, arrayDistinct),
		"ARRAY_TO_STRING":  ofArray(1, arrayToString),
		"FLATTEN":          ofArray(0, flatten),
		"ARRAY_SUM":        arrayFold(sum),
		"ARRAY_AVG":        arrayFold(mean),
		"ARRAY_MIN":        arrayFold(least),
		"ARRAY_MAX":        arrayFold(greatest),

		"MD5":          digest(md5Sum),
		"SHA1":         digest(sha1Sum),
		"SHA256":       digest(sha256Sum),
		"CRC32":        ofBytes(0, checksum),
		"HASH":         {fewest: 1, most: 1, body: strict(hashOf)},
		"BASE64":       ofBytes(0, toBase64),
		"HEX":          ofBytes(0, toHex),
		"FROM_BASE64":  {fewest: 1, most: 1, compile: decode},
		"UNHEX":        {fewest: 1, most: 1, compile: decode},
		"OCTET_LENGTH": ofBytes(0, octetLength),
		"GET_BYTE":     ofBytes(1, getByte),
		"BITAND":       bitwise(2, bitAnd),
		"BITOR":        bitwise(2, bitOr),
		"XOR":          bitwise(2, bitXor),
		"BITNOT":       bitwise(1, bitNot),
		"BIT_COUNT":    bitwise(1, bitCount),
		"SHIFT_LEFT":   bitwise(2, shiftLeft),
		"SHIFT_RIGHT":  bitwise(2, shiftRight),

		"GEO_DISTANCE": {fewest: 4, most: 4, numbers: 1, body: geoDistance},

		"PRECISION": {fewest: 1, most: 2, numbers: 1, body: round},
		"ABS":       {fewest: 1, most: 1, numbers: 1, body: abs},
		"SIGN":      {fewest: 1, most: 1, numbers: 1, body: sign},
		"FLOOR":     integer(math.Floor),
		"CEIL":      integer(math.Ceil),
		"TRUNC":     integer(math.Trunc),
		"MOD":       binary(value.Remainder),
		"POWER":     binary(value.Power),
		"SQRT":      real1(math.Sqrt),
		"EXP":       real1(portable.Exp),
		"LN":        real1(portable.Log),
		"LOG":       {fewest: 1, most: 2, numbers: 1, body: logarithm},
		"LOG10":     real1(portable.Log10),
		"LOG2":      real1(portable.Log2),
		"SIN":       real1(portable.Sin),
		"COS":       real1(portable.Cos),
		"TAN":       real1(portable.Tan),
		"ASIN":      real1(portable.Asin),
		"ACOS":      real1(portable.Acos),
		"ATAN":      real1(portable.Atan),
		"ATAN2":     binary(atan2),
		"RADIANS":   real1(func(x float64) float64 { return x * (math.Pi / 180) }),
		"DEGREES":   real1(func(x float64) float64 { return x * (180 / math.Pi) }),
		"PI":        {body: func(*Row, []value.Value) value.Value { return value.OfFloat(math.Pi) }},

		"LENGTH":         {fewest: 1, most: 1, body: strict(length)},
		"LOWER":          {fewest: 1, most: 1, body: strict(lower)},
		"UPPER":          {fewest: 1, most: 1, body: strict(upper)},
		"TRIM":           trimmer(strings.Trim),
		"LTRIM":          trimmer(strings.TrimLeft),
		"RTRIM":          trimmer(strings.TrimRight),
		"SUBSTR":         {fewest: 2, most: 3, numbers: 2, body: strict(substr)},
		"LEFT":           {fewest: 2, most: 2, numbers: 2, body: strict(left)},
		"RIGHT":          {fewest: 2, most: 2, numbers: 2, body: strict(right)},
		"INSTR":          {fewest: 2, most: 2, body: strict(instr)},
		"REPLACE":        {fewest: 3, most: 3, body: strict(replace)},
		"SPLIT_PART":     {fewest: 3, most: 3, numbers: 3, body: strict(splitPart)},
		"CONCAT":         {fewest: 1, most: many, body: concat},
		"CONTAINS":       test(strings.Contains),
		"STARTS_WITH":    test(strings.HasPrefix),
		"ENDS_WITH":      test(strings.HasSuffix),
		"REGEXP_LIKE":    {fewest: 2, most: 2, prepare: regexpLike},
		"REGEXP_EXTRACT": {fewest: 2, most: 3, prepare: regexpExtract},
		"REGEXP_REPLACE": {fewest: 3, most: 4, prepare: regexpReplace},
		"SPLIT":          {fewest: 2, most: 2, body: strict(split)},
		"LPAD":           pad(true),
		"RPAD":           pad(false),

		"REGEXP_EXTRACT_ALL": {fewest: 2, most: 3, prepare: regexpExtractAll},

		"NOW":        {body: func(r *Row, _ []value.Value) value.Value { return r.Timestamp(r.Now) }},
		"EVENT_TIME": {body: func(r *Row, _ []value.Value) value.Value { return r.Timestamp(r.Time) }},
		"TIMESTAMP":  {fewest: 1, most: 2, zoned: true, compile: parseTime},
		"DATE":       {fewest: 1, most: 1, zoned: true, compile: date},
		"UNIX_MS":    part(func(t time.Time) int64 { return t.UnixMilli() }),
		"EPOCH":      part(func(t time.Time) int64 { return t.Unix() }),
		"YEAR":       part(time.Time.Year),
		"MONTH":      part(time.Time.Month),
		"DAY":        part(time.Time.Day),
		"HOUR":       part(time.Time.Hour),
		"MINUTE":     part(time.Time.Minute),
		"SECOND":     part(time.Time.Second),
		"WEEKDAY":    part(time.Time.Weekday),
		"STRFTIME":   {fewest: 2, most: 2, zoned: true, compile: strftime},
		"DATE_TRUNC": {fewest: 2, most: 2, zoned: true, compile: dateTrunc},
		"DATE_ADD":   {fewest: 3, most: 3, zoned: true, compile: dateAdd},
		"DATE_DIFF":  {fewest: 3, most: 3, zoned: true, compile: dateDiff},
	}
}

var synonyms = map[string]string{
	"IFNULL": "COALESCE", "IIF": "IF", "ROUND": "PRECISION", "CEILING": "CEIL", "POW": "POWER",
	"SUBSTRING": "SUBSTR", "CHAR_LENGTH": "LENGTH", "STRPOS": "INSTR",
	"TO_TIMESTAMP": "TIMESTAMP", "UNIXEPOCH": "EPOCH", "DOW": "WEEKDAY", "DAYOFWEEK": "WEEKDAY",
	"ARRAY_LENGTH": "LENGTH", "LEN": "LENGTH", "STRING_SPLIT": "SPLIT", "REGEXP_MATCHES": "REGEXP_LIKE",
	"LIST_CONTAINS": "ARRAY_CONTAINS", "LIST_SORT": "ARRAY_SORT", "LIST_SUM": "ARRAY_SUM",
	"TO_BASE64": "BASE64", "TO_HEX": "HEX", "FROM_HEX": "UNHEX",
	"VAR_SAMP": "VARIANCE", "STDDEV_SAMP": "STDDEV", "QUANTILE_CONT": "PERCENTILE", "APPROX_QUANTILE": "APPROX_PERCENTILE",
	"LIST": "ARRAY_AGG", "GROUP_CONCAT": "STRING_AGG", "MIN_BY": "ARG_MIN", "MAX_BY": "ARG_MAX", "ANY_VALUE": "FIRST",
}

// Builtin returns the canonical name of a built-in function or aggregate, or "".
func Builtin(name string) string {
	name = strings.ToUpper(name)
	if _, ok := functions[name]; ok || folds[name] != 0 || statistics[name].inputs > 0 {
		return name
	}
	return synonyms[name]
}

// Builtins returns the names of the built-in functions and aggregates.
func Builtins() []string {
	names := slices.Concat(slices.Collect(maps.Keys(functions)), slices.Collect(maps.Keys(synonyms)),
		slices.Collect(maps.Keys(folds)), slices.Collect(maps.Keys(statistics)))
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
