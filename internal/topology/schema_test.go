package topology

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

func compileSchema(t *testing.T, fragment string) *jsonschema.Schema {
	schema, err := jsonschema.NewCompiler().Compile("../../docs/topology.schema.json" + fragment)
	must(t, err)
	return schema
}

func TestSchemaHasTheParsersKeys(t *testing.T) {
	for fragment, keys := range map[string]setters{
		"":                 topologyKeys(nil, ""),
		"#/$defs/weights":  weightKeys(&Weights{}),
		"#/$defs/operator": operatorKeys(nil, ""),
		"#/$defs/place":    placeKeys(nil),
		"#/$defs/time":     timeKeys(nil),
		"#/$defs/view":     viewKeys(nil),

		"#/$defs/priority":    priorityKeys(nil),
		"#/$defs/period":      periodKeys(nil),
		"#/$defs/reconfigure": reconfigureKeys(nil),

		"#/$defs/lookup": lookupKeys(nil, nil, nil, ""),
		"#/$defs/tls":    tlsKeys(nil, ""),
		"#/$defs/retry":  retryKeys(nil),
		"#/$defs/buffer": bufferKeys(nil),
	} {
		got, want := slices.Sorted(maps.Keys(compileSchema(t, fragment).Properties)), slices.Sorted(maps.Keys(keys))
		if !slices.Equal(got, want) {
			t.Errorf("%s: the schema has %q, the parser %q", fragment, got, want)
		}
	}
}

// A verdict is on top-level keys and the keys of one operator, as JSON in
// which ' stands for ".
type verdict struct {
	valid         bool
	top, operator string
}

func (v verdict) document() string {
	return strings.ReplaceAll("{"+v.top+"'operators':{'in':{'code':'x'},'op':{"+v.operator+"}}}", "'", `"`)
}

var verdicts = []verdict{
	{true, "'$schema':'s','name':'a_B-1','guarantee':'at-least-once','weights':{'cpu':0},", "'code':'x'"},
	{false, "'name':'a b',", "'code':'x'"},
	{false, "'weights':{'cpu':-1},", "'code':'x'"},
	{true, "'priority':0.5,'utility':'-delay','reconfigure':{'threshold':'2.5%','max_delay':'220ms','min_bandwidth':'5Mbps'},", "'code':'x'"},
	{true, "'priority':{'from':'in','tz':'Asia/Tokyo','schedule':[{'from':'6:00','to':'24:00','value':3}]},", "'code':'x'"},
	{false, "'priority':0,", "'code':'x'"},
	{false, "'priority':{'schedule':[{'from':'06:00','value':3}]},", "'code':'x'"},
	{false, "'priority':{'schedule':[{'from':'6am','to':'25:00','value':3}]},", "'code':'x'"},
	{false, "'reconfigure':{},", "'code':'x'"},
	{false, "'reconfigure':{'threshold':10},", "'code':'x'"},
	{false, "'reconfigure':{'threshold':'101%'},", "'code':'x'"},
	{false, "'reconfigure':{'min_bandwidth':5},", "'code':'x'"},
	{false, "", ""},
	{true, "", "'script':'a.js','params':{},'browser':'only','on_error':'skip','timeout':'1m30s','place':{'deny':[]}"},
	{true, "", "'from':['in','in.p'],'code':'x','key':'a.b','partitions':256,'workers':1,'deterministic':false"},
	{false, "", "'script':'a.js','code':'x'"},
	{false, "", "'code':'x','key':'a'"},
	{false, "", "'code':'x','from':[]"},
	{false, "", "'code':'x','from':'in.'"},
	{false, "", "'code':'x','from':'in.a.b.c'"},
	{false, "", "'code':'x','from':'in','key':'a..b'"},
	{false, "", "'code':'x','from':'in','partitions':2"},
	{false, "", "'code':'x','from':'in','key':'a','partitions':257"},
	{true, "", "'source':{'type':'stdin'},'on_error':'skip'"},
	{true, "", "'source':{'type':'file','path':'a.CSV','header':false,'columns':['a'],'types':{'a':'json'},'delimiter':'tab','decimal':',','encoding':'latin1','rate':0.5}"},
	{true, "", "'source':{'type':'file','path':'a','format':'csv','header':3}"},
	{false, "", "'source':{'type':'file','path':'a.csv','header':false}"},
	{false, "", "'source':{'type':'file','path':'a.csv','columns':['a','a']}"},
	{false, "", "'source':{'type':'file','path':'a.csv','format':'lines','delimiter':';'}"},
	{false, "", "'source':{'type':'file','path':'a'}"},
	{false, "", "'source':{'type':'file'}"},
	{true, "", "'source':{'type':'file','path':'logs/**/access.log*','follow':true}"},
	{true, "", "'source':{'type':'file','path':'a.csv.2.GZ','delimiter':';'}"},
	{false, "", "'source':{'type':'file','path':'a.gz'}"},
	{false, "", "'source':{'type':'stdin','follow':true}"},
	{false, "", "'source':{'path':'a.csv'}"},
	{false, "", "'source':{'type':'stdin','path':'a.csv'}"},
	{false, "", "'source':{'type':'stdin'},'code':'x'"},
	{true, "", "'from':'in','sink':{'type':'file','path':'/dev/null'}"},
	{true, "", "'from':'in','sink':{'type':'file','path':'a.tsv','append':true,'header':false}"},
	{false, "", "'from':'in','sink':{'type':'stdout','append':true}"},
	{false, "", "'sink':{'type':'stdout'}"},
	{true, "'controller':'manual',", "'source':{'type':'sensor','kind':'motion','rate':5},'browser':'only','view':{'type':'line','y':['x','y']}"},
	{true, "'controller':'ranking',", "'source':{'type':'sensor','kind':'camera'},'view':{'type':'image','y':'image','key':'peer'}"},
	{false, "'controller':'auto',", "'code':'x'"},
	{false, "", "'source':{'type':'sensor'}"},
	{false, "", "'source':{'type':'sensor','kind':'smell'}"},
	{false, "", "'source':{'type':'sensor','kind':'motion'},'browser':'never'"},
	{false, "", "'source':{'type':'stdin','kind':'motion'}"},
	{true, "", "'query':'STREAM * FROM s','functions':'f.js','partitions':2,'timeout':'1d','on_error':'skip','table':true"},
	{true, "", "'from':['other.op','other.op.port'],'code':'x','time':{'field':'a.b','lateness':0,'idle':'1m'},'primary_key':['a','b']"},
	{true, "", "'source':{'type':'stdin','time':{'field':'t','lateness':'0s'},'primary_key':'a','ttl':'1.5d'}"},
	{false, "", "'code':'x','time':{'idle':'1m'}"},
	{false, "", "'code':'x','primary_key':['a','a']"},
	{true, "", "'source':{'type':'mqtt','url':'${U}','topic':['a/+','b'],'qos':0,'retry':{'for':'1h'},'tls':{'ca':'${CA}'}},'place':{'each':'a=b'}"},
	{true, "", "'source':{'type':'http','listen':':80','path':'/in','time':{'field':'t'}},'on_error':'skip','retry':{'for':0}"},
	{false, "", "'source':{'type':'http','listen':':80','url':'http://h'}"},
	{false, "", "'source':{'type':'http'}"},
	{false, "", "'source':{'type':'sql','url':'sqlite:a.db','table':'t'}"},
	{false, "", "'source':{'type':'nats','url':'http://h','subject':'s'}"},
	{true, "", "'from':'in','sink':{'type':'sql','url':'sqlite:a.db','table':'t','upsert':'id'},'on_error':'skip','buffer':{'max':'1.5GB'}"},
	{true, "", "'from':'in','sink':{'type':'http','url':'https://h','headers':{'A':'${B}'},'buffer':{'when_full':'drop_oldest'}}"},
	{false, "", "'from':'in','sink':{'type':'mqtt','url':'mqtt://h','topic':['a','b']}"},
	{false, "", "'from':'in','sink':{'type':'mqtt','url':'mqtt://h','topic':'a','tls':{'cert':'${C}','key':'key.pem'}}"},
	{false, "", "'from':'in','sink':{'type':'stdout'},'retry':{'for':'1h'}"},
	{false, "", "'from':'in','sink':{'type':'stdout'},'buffer':{'max':1000}"},
	{false, "", "'from':'in','code':'x','place':{'each':'a=b'}"},
	{true, "", "'from':'in','lookup':{'url':'http://h/{a.b}?k=${K}','into':'x','cache':'10m','timeout':'2s','concurrency':16},'retry':{'for':'1m'}"},
	{false, "", "'from':'in','lookup':{'url':'http://h/{a}'}"},
	{true, "", "'code':'x','view':{'type':'gauge','title':'Tank','unit':'%','min':-1.5,'max':0}"},
	{true, "", "'code':'x','view':{'type':'map','x':'e','y':'n','key':'id','keep':20}"},
	{false, "", "'code':'x','view':{'type':'map','y':['e','n']}"},
	{false, "", "'code':'x','view':{'type':'stat','max':5}"},
	{false, "", "'code':'x','view':{'type':'bar','x':'room'}"},
	{false, "", "'code':'x','view':{'type':'table','key':'id','keep':20}"},
	{false, "", "'code':'x','view':{'type':'line','keep':10001}"},
	{false, "", "'code':'x','view':{'y':'a'}"},
	{false, "", "'code':'x','view':{'type':'image','x':'a'}"},
	{false, "", "'code':'x','view':{'type':'image','y':['a','b']}"},
}

// agree returns the verdict that the schema and the parser share.
func agree(t *testing.T, schema *jsonschema.Schema, v verdict) bool {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(v.document()))
	must(t, err)
	_, parserErr := parse("t.json", []byte(v.document()), Builtin, nil)
	if schemaErr := schema.Validate(document); (schemaErr == nil) != (parserErr == nil) {
		t.Errorf("%s\nthe schema says %v\nthe parser says %v", v.document(), schemaErr, parserErr)
	}
	return parserErr == nil
}

func TestSchemaHasTheParsersVerdicts(t *testing.T) {
	schema := compileSchema(t, "")
	for _, v := range verdicts {
		if agree(t, schema, v) != v.valid {
			t.Errorf("%s: valid should be %v", v.document(), v.valid)
		}
	}

	// Every key, with every sort of value, on every kind of operator. The
	// schema cannot know which operators and encodings there are, or read a query.
	values := strings.Fields("null true false 0 2 1.5 -1 2000 '' 'in' '5s' 'skip' 'csv' ';' ',' [] ['in'] [1] {} {'a':'number'}")
	try := func(before, after string, keys setters) {
		for key := range keys {
			for _, value := range values {
				isName := key == "encoding" || key == "query" || key == "from" && value != "'in'"
				if !strings.Contains(before, "'"+key+"':") && (!isName || value[0] != '\'') {
					agree(t, schema, verdict{operator: before + ",'" + key + "':" + value + after})
				}
			}
		}
	}
	for _, kind := range []string{"'code':'x'", "'code':'x','from':'in'", "'code':'x','from':'in','key':'k'", "'source':{'type':'stdin'}", "'source':{'type':'sensor','kind':'motion'}", "'from':'in','sink':{'type':'stdout'}", "'query':'STREAM * FROM s'",
		"'from':'in','lookup':{'url':'http://h','into':'x'}", "'from':'in','sink':{'type':'http','url':'http://h'}", "'source':{'type':'http','listen':':80'}",
	} {
		try(kind, "", operatorKeys(nil, ""))
	}
	try("'source':{'type':'sensor','kind':'motion'", "}", formKeys("file", RoleSource))
	try("'code':'x','time':{'field':'t'", "}", setters{"lateness": nil, "idle": nil})
	try("'source':{'type':'mqtt','url':'mqtt://h','topic':'t'", "}", formKeys("mqtt", "source"))
	try("'from':'in','sink':{'type':'http','url':'http://h'", "}", formKeys("http", "sink"))
	try("'from':'in','sink':{'type':'sql','url':'postgres://h','table':'t'", "}", formKeys("sql", "sink"))
	try("'code':'x','view':{'type':'table'", "}", viewKeys(nil))
	for _, file := range []string{"{'type':'file','path':'a.csv'", "{'type':'file','path':'a.json'"} {
		try("'source':"+file, "}", formKeys("file", RoleSource))
		try("'from':'in','sink':"+file, "}", formKeys("file", RoleSink))
	}
}

func formKeys(kind, role string) setters {
	forms := Builtin.Forms()
	return connectorKeys(&forms[FormOf(forms, &Connector{Type: kind}, role)], nil, nil, "")
}
