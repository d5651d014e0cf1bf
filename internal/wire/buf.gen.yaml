version: v2
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: paths=source_relative
  - local: ../../node_modules/.bin/protoc-gen-ts_proto
    out: ../../browser/src/wire
    opt:
      - env=browser
      - forceLong=number # exact up to 2^53, and an error beyond
      - importSuffix=.ts
      - enumsAsLiterals=true
      - removeEnumPrefix=true
      - unrecognizedEnum=false
      - useMapType=true
      - outputTypeAnnotations=true
      - outputJsonMethods=false
      - useExactTypes=false
      - exportCommonSymbols=false
      - annotateFilesWithVersion=false
