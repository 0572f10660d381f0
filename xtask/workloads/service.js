// Imitates a web service for a number of seconds, so that samples fall in JIT code, V8's runtime,
// its compilers and collector, ICU, zlib and OpenSSL. Then writes its process id to a file.
'use strict';
const { createHmac } = require('crypto');
const { writeFileSync } = require('fs');
const { gzipSync, gunzipSync } = require('zlib');

const word = () => Math.random().toString(36).slice(2);

function thread(depth) {
    const replies = depth ? [thread(depth - 1), thread(depth - 1), thread(depth - 1)] : [];
    return { author: word(), score: Math.random(), replies };
}

function flatten(post) {
    return [post, ...post.replies.flatMap(flatten)];
}

function render(post) {
    return `<li>${post.author.replace(/[aeiou]+/g, (vowels) => vowels.toUpperCase())}
        <ul>${post.replies.map(render).join('')}</ul></li>`;
}

function serve() {
    const page = JSON.parse(JSON.stringify(thread(7)));
    const posts = flatten(page).sort((a, b) => a.author.localeCompare(b.author));
    const body = gunzipSync(gzipSync(render(page.replies[0])));
    const rank = new Function('posts', `return posts.filter((p) => p.score > ${Math.random()})`);
    return createHmac('sha256', word()).update(body).update(String(rank(posts).length)).digest();
}

const deadline = performance.now() + 1000 * Number(process.argv[2]);
while (performance.now() < deadline) serve();
writeFileSync(process.argv[3], String(process.pid));
