cases:
  - name: stores a tweet without its text
    given:
      tweets: [{record: {id: 7, user: ada, text: hello}}]
    ignore: [iv, cipher] # which are random; check.js decrypts them
    expect:
      store: [{id: 7, user: ada}]
