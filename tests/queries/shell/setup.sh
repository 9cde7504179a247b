# The folder that the commands in succeeds.txt and fails.txt run in.
git init -q -b main
printf 'a\nb\nc\n' >a.txt
printf 'a\nx\nc\n' >b.txt
: >empty
mkdir logs none
echo 'INFO ok' >logs/1.log
printf 'ERROR x\nINFO y\n' >logs/2.log
echo 'INFO z'>logs/3.log
echo '{"ok":false,"items":[{"n":1},{"n":2}]}' >d.json
seq 200000 >big
printf 'a.txt\nnope\nb.txt\n' >list
printf 'A=1\nB=2\n' >e.env
echo 'greet() { false; grep -q NOPE a.txt; echo hello; }; refuse() { return 5; }' >library.sh
git add .
git -c user.name=a -c user.email=a@example.com commit -qm one
echo d >>a.txt
mkdir bin jobs
printf '#!/bin/sh\nexit 22\n' >bin/api # fails without a word, as `curl -sf` does
printf '#!/usr/bin/env python3\nfor n in range(10**6): print(n)\n' >noisy.py
chmod +x bin/api noisy.py
echo '{"n":1}' >jobs/good.json
echo '{"n":' >jobs/corrupt.json
