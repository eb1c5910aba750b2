namespace shapes {
template <class T>
inline T area(T width, int height) {
  return width * width * height + width / height;
}
}  // namespace shapes
