#!/bin/sh
# A stand-in for an agent: it reads its prompt and always claims to have acted.
cat > /dev/null
echo "OUTCOME: dispatch asked for a release"
