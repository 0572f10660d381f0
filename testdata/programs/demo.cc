// Shaped like a ray tracer: C++ and Rust names, recursion, a library and time in the kernel.
#include "runtime.h"

ENTRY_POINT;

// Named as rustc names functions, in its legacy scheme and in v0.
void deflate() __asm__("_ZN3png7deflate8compress17h5e1c77a09b3d41c2E");
void filter_row() __asm__("_RNvNtCs1234_3png6filter5paeth");
void deflate() { work(3); checksum_adler32(1); }
void filter_row() { work(2); }

namespace tracer {

struct Ray {};

struct Sphere {
    void hit(const Ray &) const { work(2); }
};

template <class Pixel> struct Image {
    void blur(int) { work(4); }
};

struct Scene {
    void trace(const Ray &ray, int bounces)
    {
        Sphere().hit(ray);
        shade(ray, bounces);
    }

    void shade(const Ray &ray, int bounces)
    {
        work(1);
        if (bounces)
            trace(ray, bounces - 1);
    }
};

void render()
{
    Scene().trace(Ray(), 2);
    Image<float>().blur(3);
}

} // namespace tracer

C_NAME void load_textures()
{
    const long bytes = 16 * PAGE;
    char *texture = map(bytes, READ_WRITE);
    long zeros = call(SYS_OPEN, (long)"/dev/zero", 0, 0, 0);
    for (int i = 0; i < 2500; i++)
        call(SYS_READ, zeros, (long)texture, bytes, 0);
    call(SYS_CLOSE, zeros, 0, 0, 0);
    checksum_crc32(1);
}

C_NAME void save_png()
{
    filter_row();
    deflate();
    checksum_crc32(1);
}

int main()
{
    for (int frame = 0; frame < 4; frame++) {
        load_textures();
        tracer::render();
        save_png();
    }
}
